#include "appliance/coordinator/cluster/log_coordinator.h"

#include "appliance/coordinator/cluster/log_directory.h"
#include "proto/holding.h"

struct LogCoordinator {
    Process *process;
    const Membership *membership;
    Talk *talk;
    LogDirectory *directory;
};

static void answer(LogCoordinator *coordinator, const char *asker, const Pb__Control *control) {
    Pb__Host host = log_directory_choose(coordinator->directory, asker, control->reuse->ask);
    talk_send(coordinator->talk, asker,
              REUSE_TALK(control->feed, control->reuse->search, ANSWER, answer, &host), (Slice){0});
}

static void tell_store(const LogCoordinator *coordinator, const Pb__Control *control, Pb__Host *host) {
    process_send(coordinator->process, ROLE_STORE,
                 REUSE_TALK(control->feed, control->reuse->search, ANSWER, answer, host));
}

static void on_peer_message(void *owner, const char *sender, const Pb__Control *control, Slice body) {
    (void)body;
    LogCoordinator *coordinator = owner;
    const Pb__ReuseTalk *talk = control->reuse;
    int64_t now_ms = process_now_ms(coordinator->process);
    log_directory_expire(coordinator->directory, now_ms);
    if (talk->message_case == PB__REUSE_TALK__MESSAGE_HOLDINGS)
        log_directory_note(coordinator->directory, sender, talk->holdings, now_ms);
    else if (talk->message_case == PB__REUSE_TALK__MESSAGE_ASK)
        answer(coordinator, sender, control);
    else if (talk->message_case == PB__REUSE_TALK__MESSAGE_ANSWER)
        tell_store(coordinator, control, talk->answer);
}

LogCoordinator *log_coordinator_new(Process *process, const Membership *membership, Talk *talk) {
    LogCoordinator *coordinator = g_new(LogCoordinator, 1);
    *coordinator = (LogCoordinator){process, membership, talk, log_directory_new()};
    talk_listen(talk, PB__CONTROL__MESSAGE_REUSE, on_peer_message, NULL, coordinator);
    return coordinator;
}

void log_coordinator_on_message(LogCoordinator *coordinator, const Pb__Control *control) {
    const char *elected = membership_elected(coordinator->membership);
    bool is_question = control->reuse->message_case == PB__REUSE_TALK__MESSAGE_ASK;
    /* A question waits for the link to open, since the store limits its own wait. A report comes again. */
    if (elected != NULL && (is_question || talk_reach(coordinator->talk, elected)))
        talk_send(coordinator->talk, elected, control, (Slice){0});
    else if (is_question)
        tell_store(coordinator, control, &(Pb__Host)PB__HOST__INIT);
}

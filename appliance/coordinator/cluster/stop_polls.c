/* Asks the other appliances whether their deputies have stopped. One that is silent counts as stopped only
 * when its lease has ended. */
#include "appliance/coordinator/cluster/state.h"

enum {
    ASK_INTERVAL_MS = 50
};

static void say(Cluster *cluster, const char *appliance, const Changefeed *part,
                Pb__CaptureTalk__MessageCase kind) {
    Pb__StopQuery query = PB__STOP_QUERY__INIT;
    query.revision = part->definition->revision;
    Pb__CaptureTalk talk = PB__CAPTURE_TALK__INIT;
    talk.message_case = kind;
    talk.stop_query = &query;
    talk_send(cluster->talk, appliance, CONTROL(part->index, CAPTURE, capture, &talk), slice_of(NULL, 0));
}

void stop_polls_on_talk(Cluster *cluster, const char *sender, const Pb__Control *control) {
    const Pb__CaptureTalk *talk = control->capture;
    const Changefeed *part = changefeeds_in_place(cluster->changefeeds, control->feed);
    StopPoll *poll = &cluster->stop_polls[control->feed];
    if (talk->message_case == PB__CAPTURE_TALK__MESSAGE_STOP_QUERY) {
        if (part != NULL && part->has_stopped && part->definition->revision == talk->stop_query->revision)
            say(cluster, sender, part, PB__CAPTURE_TALK__MESSAGE_STOPPED);
    } else if (talk->message_case == PB__CAPTURE_TALK__MESSAGE_STOPPED) {
        if (poll->ids != NULL && poll->revision == talk->stopped->revision)
            g_hash_table_add(poll->ids, g_strdup(sender));
        process_wake(cluster->process);
    }
}

static StopPoll *poll_for(Cluster *cluster, const Changefeed *part) {
    StopPoll *poll = &cluster->stop_polls[part->index];
    if (poll->ids == NULL)
        poll->ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (poll->revision != part->definition->revision)
        g_hash_table_remove_all(poll->ids);
    poll->revision = part->definition->revision;
    return poll;
}

bool stop_polls_agree(Cluster *cluster, const Changefeed *part) {
    const Pb__Config *config = part->definition->config;
    const Docket *docket = docket_find(cluster, part->whole->definition->id);
    if (config == NULL || !config->splits_tables || docket == NULL || docket->assignment == NULL)
        return true;
    StopPoll *poll = poll_for(cluster, part);
    int64_t now_ms = process_now_ms(cluster->process);
    bool asks = now_ms >= poll->ask_due_ms;
    if (asks)
        poll->ask_due_ms = now_ms + ASK_INTERVAL_MS;
    bool agree = true;
    for (size_t i = 0; i < cluster->members->n_members; i++) {
        const char *id = cluster->members->members[i]->id;
        if (cluster_is_self(cluster, id) || g_hash_table_contains(poll->ids, id))
            continue;
        agree = false;
        if (asks)
            say(cluster, id, part, PB__CAPTURE_TALK__MESSAGE_STOP_QUERY);
    }
    return agree;
}

/* What every role runs on: its links, its heartbeat and its loop. */
#pragma once

#include "proto/message.h"
#include "shm/segment.h"

enum {
    PROCESS_TICK_MS = 100
};

typedef struct Process Process;

/* All are called on the loop's thread, must not block, and may be NULL. */
typedef struct {
    /* The message and its body are lent for the call. */
    void (*on_message)(void *role, const Pb__Control *control, Slice body);
    /* A link has opened. The peer may be new, and what was in flight is lost. */
    void (*on_link)(void *role, Role peer);
    /* Every PROCESS_TICK_MS. */
    void (*on_tick)(void *role);
    /* After the messages at hand, a tick or a wake-up: the time to pass on what has gathered. */
    void (*on_turn)(void *role);
    /* Asked after SIGTERM, on every turn, until it agrees. */
    bool (*may_stop)(void *role);
} RoleHandlers;

Process *process_attach(Role role, int settings_fd, GError **error);
void process_run(Process *process, const RoleHandlers *handlers, void *role);

const Pb__Settings *process_settings(const Process *process);
Ledger *process_ledger(const Process *process);
bool process_has_huge_pages(const Process *process);
/* Monotonic, as of this turn. */
int64_t process_now_ms(const Process *process);
/* Makes the loop take a turn when `fd` is readable. */
void process_watch(Process *process, int fd);

/* The calls from here on are safe on any thread. */

/* Never blocks. Dropped while the link is broken. */
void process_send(Process *process, Role peer, const Pb__Control *control);
void process_send_with_body(Process *process, Role peer, const Pb__Control *control, Slice body);
bool process_link_is_open(Process *process, Role peer);
/* What has been sent but has not fitted into the link yet. */
size_t process_backlog_bytes(Process *process, Role peer);
/* Not on the loop's thread. Waits a tick at most, and returns whether the backlog is gone. */
bool process_await_room(Process *process, Role peer);
/* Makes the loop take a turn. */
void process_wake(Process *process);

/* Asks the supervisor to stop the appliance, print `last_words` (may be empty) and exit with `status`. */
void process_end_appliance(Process *process, int status, const char *last_words);

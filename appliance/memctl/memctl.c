/* The memctl role: reads the ledger, grants quota, orders releases, and holds the other stages to their
 * limits. It keeps nothing that a successor could not read again. */
#include "appliance/memctl/memory_policy.h"
#include "appliance/runtime/roles.h"

#include <inttypes.h>

enum {
    GRANT_INTERVAL_MS = 1000,
    BROKER_LIMIT_BYTES = 48 << 20,
    STORE_FLUSH_BYTES = 64 << 20,
    STORE_BEHIND_BYTES = 96 << 20,
};

typedef struct {
    MemoryWatch watch;
    Pb__Paths *blocking; /* The collector's latest report. */
    uint64_t granted;
    int64_t next_grant_ms;
} Feed;

typedef struct {
    Process *process;
    MemoryPolicy policy;
    Feed feeds[LEDGER_FEEDS_MAX];
    bool pressed[ROLE_COUNT]; /* What each stage was last told. */
    bool store_is_behind;
    bool disk_is_full;
} Memctl;

static void grant(Memctl *memctl, uint32_t index, uint64_t quota) {
    Feed *feed = &memctl->feeds[index];
    int64_t now_ms = process_now_ms(memctl->process);
    if (quota == feed->granted && now_ms < feed->next_grant_ms)
        return;
    feed->granted = quota;
    feed->next_grant_ms = now_ms + GRANT_INTERVAL_MS;
    Pb__CongestionControl congestion = PB__CONGESTION_CONTROL__INIT;
    congestion.changefeed_bytes = quota;
    congestion.dispatcher_bytes = quota / DISPATCHER_SHARE;
    process_send(memctl->process, ROLE_BROKER, CONTROL(index, CONGESTION, congestion, &congestion));
}

static void release_if_needed(Memctl *memctl, uint32_t index) {
    Feed *feed = &memctl->feeds[index];
    const FeedLedger *cells = &process_ledger(memctl->process)->feeds[index];
    MemoryReading reading = {
        .quota = ledger_get(&cells->quota),
        .pending_bytes = ledger_get(&cells->pending_bytes),
        .arrivals = ledger_get(&cells->arrivals),
        .drained_bytes = ledger_get(&cells->drained_bytes),
    };
    int64_t now_ms = process_now_ms(memctl->process);
    if (!memory_needs_release(&feed->watch, &memctl->policy, reading, now_ms) || feed->blocking == NULL)
        return;
    Pb__Paths release = *feed->blocking;
    release.n_paths =
        memory_pick_paths(&feed->watch, &memctl->policy, release.paths, release.n_paths, now_ms);
    if (release.n_paths > 0) {
        g_message("%" PRIu64 " of %" PRIu64 " bytes are pending; releasing %zu blocking paths",
                  reading.pending_bytes, reading.quota, release.n_paths);
        process_send(memctl->process, ROLE_COLLECTOR, CONTROL(index, RELEASE, release, &release));
    }
    g_clear_pointer(&feed->blocking, message_free);
}

static void send_pressure(Memctl *memctl, Role stage) {
    Pb__Pressure pressure = PB__PRESSURE__INIT;
    pressure.high = memctl->pressed[stage];
    process_send(memctl->process, stage, CONTROL(0, PRESSURE, pressure, &pressure));
}

static void set_pressure(Memctl *memctl, Role stage, bool high) {
    if (high == memctl->pressed[stage])
        return;
    memctl->pressed[stage] = high;
    send_pressure(memctl, stage);
}

static void limit_stage(Memctl *memctl, Role stage, uint64_t limit) {
    uint64_t held = ledger_get(&process_ledger(memctl->process)->roles[stage].held_bytes);
    set_pressure(memctl, stage,
                 memory_pressure_is_high(&memctl->policy, memctl->pressed[stage], held, limit));
}

/* The puller's bytes exist nowhere else, so it is paused rather than released. */
static void limit_puller(Memctl *memctl) {
    const Ledger *ledger = process_ledger(memctl->process);
    uint64_t unflushed = ledger_get(&ledger->roles[ROLE_STORE].held_bytes);
    uint64_t on_disk = ledger_get(&ledger->backlog_disk_bytes);
    uint64_t disk_cap = process_settings(memctl->process)->disk_cap;
    bool disk_was_full = memctl->disk_is_full;
    memctl->store_is_behind =
        memory_pressure_is_high(&memctl->policy, memctl->store_is_behind, unflushed, STORE_BEHIND_BYTES);
    memctl->disk_is_full = memory_pressure_is_high(&memctl->policy, disk_was_full, on_disk, disk_cap);
    if (memctl->disk_is_full && !disk_was_full)
        g_message("the store has reached --disk-cap; the puller waits for the sink");
    set_pressure(memctl, ROLE_PULLER, memctl->store_is_behind || memctl->disk_is_full);
}

static void on_tick(void *role) {
    Memctl *memctl = role;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        uint64_t quota = ledger_get(&process_ledger(memctl->process)->feeds[index].quota);
        if (quota == 0)
            continue;
        grant(memctl, index, quota);
        release_if_needed(memctl, index);
    }
    limit_stage(memctl, ROLE_BROKER, BROKER_LIMIT_BYTES);
    limit_stage(memctl, ROLE_STORE, STORE_FLUSH_BYTES);
    limit_puller(memctl);
}

/* The collector also reports when a changefeed starts, so that its first grant need not wait for a tick. */
static void on_message(void *role, const Pb__Control *control, Slice body) {
    (void)body;
    Memctl *memctl = role;
    if (control->message_case != PB__CONTROL__MESSAGE_BLOCKING)
        return;
    message_replace(&memctl->feeds[control->feed].blocking, control->blocking);
    grant(memctl, control->feed, ledger_get(&process_ledger(memctl->process)->feeds[control->feed].quota));
}

static void on_link(void *role, Role peer) {
    Memctl *memctl = role;
    if (peer != ROLE_COLLECTOR)
        send_pressure(memctl, peer);
    if (peer != ROLE_BROKER)
        return;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++)
        memctl->feeds[index].granted = 0;
    on_tick(memctl);
}

void memctl_main(Process *process) {
    const Pb__Settings *settings = process_settings(process);
    g_autofree Memctl *memctl = g_new0(Memctl, 1);
    memctl->process = process;
    memctl->policy =
        (MemoryPolicy){settings->release_percent, settings->high_water_percent, settings->deadlock_window_ms};
    process_run(process, &(RoleHandlers){.on_message = on_message, .on_link = on_link, .on_tick = on_tick},
                memctl);
}

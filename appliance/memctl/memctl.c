/* The memctl role: reads the ledger, grants quota, orders releases, and holds the other stages to their
 * limits. It keeps nothing that a successor could not read again. */
#include "appliance/memctl/memory_policy.h"
#include "appliance/memctl/memory_share.h"
#include "appliance/runtime/roles.h"

#include <inttypes.h>

enum {
    GRANT_INTERVAL_MS = 1000,
    BROKER_LIMIT_BYTES = 48 << 20,
    STORE_FLUSH_BUFFERS = 4,
    STORE_BEHIND_BUFFERS = 6,
};

typedef struct {
    MemoryWatch watch;
    Pb__Paths *blocking; /* The collector's latest report. */
    MemoryClaim claim;
    uint64_t sent_grant;
    int64_t next_grant_ms;
} Feed;

typedef struct {
    Process *process;
    MemoryPolicy policy;
    Feed feeds[LEDGER_FEEDS_MAX];
    bool pressed[ROLE_COUNT]; /* What each stage was last told. */
} Memctl;

static void grant(Memctl *memctl, uint32_t index) {
    Feed *feed = &memctl->feeds[index];
    uint64_t bytes = feed->claim.granted;
    int64_t now_ms = process_now_ms(memctl->process);
    if (bytes == feed->sent_grant && now_ms < feed->next_grant_ms)
        return;
    feed->sent_grant = bytes;
    ledger_set(&process_ledger(memctl->process)->feeds[index].granted, bytes);
    feed->next_grant_ms = now_ms + GRANT_INTERVAL_MS;
    Pb__CongestionControl congestion = PB__CONGESTION_CONTROL__INIT;
    congestion.changefeed_bytes = bytes;
    congestion.dispatcher_bytes = bytes / DISPATCHER_SHARE;
    process_send(memctl->process, ROLE_BROKER, CONTROL(index, CONGESTION, congestion, &congestion));
}

static void release_if_needed(Memctl *memctl, uint32_t index) {
    Feed *feed = &memctl->feeds[index];
    const FeedLedger *cells = &process_ledger(memctl->process)->feeds[index];
    MemoryReading reading = {
        .quota = feed->claim.granted,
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

/* The puller's bytes exist nowhere else, so it is paused rather than released. --disk-cap is the store's
 * business, since that holds for each stream apart. */
static void limit_puller(Memctl *memctl, uint64_t limit) {
    Ledger *ledger = process_ledger(memctl->process);
    uint64_t unflushed = ledger_get(&ledger->roles[ROLE_STORE].held_bytes);
    bool is_behind = memory_pressure_is_high(&memctl->policy, memctl->pressed[ROLE_PULLER], unflushed, limit);
    set_pressure(memctl, ROLE_PULLER, is_behind);
    PullerPause pause = is_behind ? PULLER_PAUSED_BY_WRITE_BUFFERS : PULLER_RUNS;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (memctl->feeds[index].claim.quota != 0 && ledger_get(&ledger->feeds[index].waits_for_disk))
            pause = PULLER_PAUSED_BY_DISK_CAP;
    }
    ledger_set(&ledger->puller_pause, pause);
}

/* Another changefeed may get its place. */
static void forget(Memctl *memctl, uint32_t index) {
    message_free(memctl->feeds[index].blocking);
    memctl->feeds[index] = (Feed){0};
    ledger_set(&process_ledger(memctl->process)->feeds[index].granted, 0);
}

static void grant_all(Memctl *memctl) {
    MemoryClaim *claims[LEDGER_FEEDS_MAX];
    size_t count = 0;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        const FeedLedger *cells = &process_ledger(memctl->process)->feeds[index];
        MemoryClaim *claim = &memctl->feeds[index].claim;
        uint64_t quota = ledger_get(&cells->quota);
        if (quota != 0) {
            claim->quota = quota;
            claim->pending_bytes = ledger_get(&cells->pending_bytes);
            claims[count++] = claim;
        } else if (claim->quota != 0) {
            forget(memctl, index);
        }
    }
    memory_share(claims, count, process_settings(memctl->process)->memory_limit,
                 process_now_ms(memctl->process));
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (memctl->feeds[index].claim.quota != 0)
            grant(memctl, index);
    }
}

static void on_tick(void *role) {
    Memctl *memctl = role;
    grant_all(memctl);
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (memctl->feeds[index].claim.quota != 0)
            release_if_needed(memctl, index);
    }
    uint64_t buffer_bytes = process_settings(memctl->process)->store_buffer_bytes;
    limit_stage(memctl, ROLE_BROKER, BROKER_LIMIT_BYTES);
    limit_stage(memctl, ROLE_STORE, STORE_FLUSH_BUFFERS * buffer_bytes);
    limit_puller(memctl, STORE_BEHIND_BUFFERS * buffer_bytes);
}

/* The collector also reports when a changefeed starts, so that its first grant need not wait for a tick. */
static void on_message(void *role, const Pb__Control *control, Slice body) {
    (void)body;
    Memctl *memctl = role;
    if (control->message_case != PB__CONTROL__MESSAGE_BLOCKING)
        return;
    message_replace(&memctl->feeds[control->feed].blocking, control->blocking);
    if (control->blocking->n_paths == 0)
        grant_all(memctl);
}

static void on_link(void *role, Role peer) {
    Memctl *memctl = role;
    if (peer != ROLE_COLLECTOR)
        send_pressure(memctl, peer);
    if (peer != ROLE_BROKER)
        return;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++)
        memctl->feeds[index].sent_grant = 0;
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

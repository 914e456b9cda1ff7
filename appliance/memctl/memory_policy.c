#include "appliance/memctl/memory_policy.h"

#include <stdlib.h>

/* Events "keep coming" while the gaps between them stay within this. */
enum {
    ARRIVAL_GAP_MS = 1000
};

static bool looks_stuck(const MemoryWatch *watch, const MemoryPolicy *policy, MemoryReading reading,
                        int64_t now_ms) {
    bool above_high_water = reading.pending_bytes * 100 > reading.quota * policy->high_water_percent;
    bool events_come = now_ms - watch->last_arrival_ms <= ARRIVAL_GAP_MS;
    bool never_fell = reading.drained_bytes == watch->last.drained_bytes;
    return watch->started && above_high_water && events_come && never_fell;
}

bool memory_needs_release(MemoryWatch *watch, const MemoryPolicy *policy, MemoryReading reading,
                          int64_t now_ms) {
    if (reading.arrivals != watch->last.arrivals)
        watch->last_arrival_ms = now_ms;
    if (!looks_stuck(watch, policy, reading, now_ms))
        watch->stuck_since_ms = now_ms;
    watch->last = reading;
    watch->started = true;
    bool at_quota = reading.pending_bytes >= reading.quota;
    bool deadlocked = now_ms - watch->stuck_since_ms >= policy->deadlock_window_ms;
    return (at_quota || deadlocked) && now_ms >= watch->next_release_ms;
}

/* Those worth releasing first, and among them the furthest ahead, whose rows are needed last. */
static int compare_paths(const void *left, const void *right) {
    const Pb__BlockingPath *a = *(Pb__BlockingPath *const *)left;
    const Pb__BlockingPath *b = *(Pb__BlockingPath *const *)right;
    bool a_is_worth = a->bytes >= RELEASE_MIN_PATH_BYTES;
    bool b_is_worth = b->bytes >= RELEASE_MIN_PATH_BYTES;
    if (a_is_worth != b_is_worth)
        return a_is_worth ? -1 : 1;
    return (a->ts < b->ts) - (a->ts > b->ts);
}

size_t memory_pick_paths(MemoryWatch *watch, const MemoryPolicy *policy, Pb__BlockingPath **paths,
                         size_t count, int64_t now_ms) {
    if (count == 0)
        return 0;
    qsort(paths, count, sizeof *paths, compare_paths);
    uint64_t covered = 0;
    size_t picked = 0;
    while (picked < count && paths[picked]->bytes >= RELEASE_MIN_PATH_BYTES &&
           covered * 100 < watch->last.pending_bytes * policy->release_percent)
        covered += paths[picked++]->bytes;
    if (picked > 0)
        watch->next_release_ms = now_ms + RELEASE_INTERVAL_MS;
    return picked;
}

bool memory_pressure_is_high(const MemoryPolicy *policy, bool was_high, uint64_t bytes, uint64_t limit) {
    if (was_high)
        return bytes * 100 > limit * (100 - policy->release_percent);
    return bytes >= limit;
}

/* The memory policy. Pure: it takes readings and a time, and returns what to do. */
#pragma once

#include "proto/message.h"

enum {
    RELEASE_INTERVAL_MS = 1000,
    RELEASE_MIN_PATH_BYTES = 256,
    DISPATCHER_SHARE = 4, /* One dispatcher may hold a quarter of its changefeed's quota. */
};

typedef struct {
    unsigned release_percent;
    unsigned high_water_percent;
    int64_t deadlock_window_ms;
} MemoryPolicy;

/* A changefeed's cells in the ledger. */
typedef struct {
    uint64_t quota;
    uint64_t pending_bytes;
    uint64_t arrivals;
    uint64_t drained_bytes;
} MemoryReading;

/* Zeroed at the start. */
typedef struct {
    bool started;
    MemoryReading last;
    int64_t last_arrival_ms;
    int64_t stuck_since_ms;
    int64_t next_release_ms;
} MemoryWatch;

/* Takes a reading. True if the changefeed is at its quota or looks deadlocked, and has had no release for
 * a second. */
bool memory_needs_release(MemoryWatch *watch, const MemoryPolicy *policy, MemoryReading reading,
                          int64_t now_ms);

/* Moves the paths to release to the front, and returns how many they are. If any, that counts as a release.
 */
size_t memory_pick_paths(MemoryWatch *watch, const MemoryPolicy *policy, Pb__BlockingPath **paths,
                         size_t count, int64_t now_ms);

/* For the other stages: pressure begins at the limit and lasts until the release share has been freed. */
bool memory_pressure_is_high(const MemoryPolicy *policy, bool was_high, uint64_t bytes, uint64_t limit);

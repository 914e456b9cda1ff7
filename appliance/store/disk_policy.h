/* Which streams must wait for room on the disk. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t cap;
    unsigned release_percent;
    bool is_full; /* From the cap on, until the release share has been freed. */
} Disk;

typedef struct {
    uint64_t bytes; /* What its holds keep. */
    bool is_waiting;
    bool is_left_behind; /* It reads again what the store gave up so that others could flow. */
} StreamLoad;

void disk_note_backlog(Disk *disk, uint64_t bytes);

/* On a full disk each of the streams still has an allowance, so one that is drained flows on, whoever keeps
 * the rest. The allowances add up to a quarter of the cap. A stream that was left behind gets half of one at
 * all times: with more, it would catch up by filling the disk, only to be left behind again. */
bool disk_makes_wait(const Disk *disk, StreamLoad stream, unsigned stream_count);

/* Takes a reading of a stream: whether it waits although one of its changefeeds has applied all of it. True
 * once that has lasted too long to be a difference between checkpoints. *since_ms starts as 0. */
bool disk_has_starved(int64_t *since_ms, bool is_starving, int64_t now_ms);

#include "appliance/store/disk_policy.h"

enum {
    ALLOWANCES_PER_CAP = 4,
    STARVING_LIMIT_MS = 700, /* Checkpoints are saved twice a second. */
};

static bool is_over(const Disk *disk, bool was_over, uint64_t bytes, uint64_t limit) {
    uint64_t low_water = limit - limit / 100 * disk->release_percent;
    return bytes > (was_over ? low_water : limit);
}

void disk_note_backlog(Disk *disk, uint64_t bytes) {
    disk->is_full = is_over(disk, disk->is_full, bytes, disk->cap);
}

bool disk_makes_wait(const Disk *disk, StreamLoad stream, unsigned stream_count) {
    uint64_t allowance = disk->cap / ALLOWANCES_PER_CAP / stream_count;
    if (stream.is_left_behind)
        return is_over(disk, stream.is_waiting, stream.bytes, allowance / 2);
    return disk->is_full && is_over(disk, stream.is_waiting, stream.bytes, allowance);
}

bool disk_has_starved(int64_t *since_ms, bool is_starving, int64_t now_ms) {
    if (!is_starving)
        *since_ms = 0;
    else if (*since_ms == 0)
        *since_ms = now_ms;
    return is_starving && now_ms - *since_ms >= STARVING_LIMIT_MS;
}

#include "appliance/memctl/memory_policy.h"
#include "tests/unit/unit.h"

enum {
    QUOTA = 100000,
    START_MS = 70000,
    STEP_MS = 100,
};

static const MemoryPolicy policy = {
    .release_percent = 40, .high_water_percent = 60, .deadlock_window_ms = 5000};

static bool read_at(MemoryWatch *watch, uint64_t pending, uint64_t arrivals, uint64_t drained,
                    int64_t at_ms) {
    return memory_needs_release(watch, &policy, (MemoryReading){QUOTA, pending, arrivals, drained},
                                START_MS + at_ms);
}

/* Events come and nothing drains, from `from_ms` to just before `until_ms`. Returns whether a release fell
 * due. */
static bool stall(MemoryWatch *watch, uint64_t pending, uint64_t drained, int64_t from_ms, int64_t until_ms) {
    bool fell_due = false;
    for (int64_t at_ms = from_ms; at_ms < until_ms; at_ms += STEP_MS)
        fell_due |= read_at(watch, pending, (uint64_t)at_ms + 1, drained, at_ms);
    return fell_due;
}

/* `sizes` belong to paths 0, 1, ..., each further ahead than the one before. Returns the picked ids as bits.
 */
static unsigned pick(MemoryWatch *watch, const uint64_t *sizes, size_t count, int64_t at_ms) {
    Pb__BlockingPath paths[8];
    Pb__BlockingPath *pointers[8];
    for (size_t i = 0; i < count; i++) {
        paths[i] = (Pb__BlockingPath){.dispatcher = i, .bytes = sizes[i], .ts = 100 + i};
        pointers[i] = &paths[i];
    }
    size_t picked = memory_pick_paths(watch, &policy, pointers, count, START_MS + at_ms);
    unsigned ids = 0;
    for (size_t i = 0; i < picked; i++)
        ids |= 1U << pointers[i]->dispatcher;
    return ids;
}

START_TEST(test_hard_limit_is_the_quota) {
    ck_assert(!read_at(&(MemoryWatch){0}, QUOTA - 1, 1, 0, 0));
    ck_assert(read_at(&(MemoryWatch){0}, QUOTA, 1, 0, 0));
}
END_TEST

START_TEST(test_deadlock_takes_five_seconds) {
    MemoryWatch watch = {0};
    ck_assert(!stall(&watch, 60001, 0, 0, 5000));
    ck_assert(!read_at(&watch, 60001, 9998, 0, 4999));
    ck_assert(read_at(&watch, 60001, 9999, 0, 5000));
}
END_TEST

START_TEST(test_deadlock_needs_more_than_sixty_percent) {
    ck_assert(!stall(&(MemoryWatch){0}, 60000, 0, 0, 20000));
    ck_assert(stall(&(MemoryWatch){0}, 60001, 0, 0, 20000));
}
END_TEST

START_TEST(test_one_drained_byte_restarts_the_window) {
    MemoryWatch watch = {0};
    ck_assert(!stall(&watch, 90000, 0, 0, 4000));
    ck_assert(!stall(&watch, 90000, 1, 4000, 9000));
    ck_assert(stall(&watch, 90000, 1, 9000, 9100));
}
END_TEST

START_TEST(test_silence_is_no_deadlock) {
    MemoryWatch watch = {0};
    for (int64_t at_ms = 0; at_ms < 20000; at_ms += STEP_MS)
        ck_assert(!read_at(&watch, 90000, 7, 0, at_ms));
}
END_TEST

START_TEST(test_releases_are_a_second_apart) {
    MemoryWatch watch = {0};
    ck_assert(read_at(&watch, QUOTA, 1, 0, 0));
    ck_assert_uint_eq(pick(&watch, (uint64_t[]){500}, 1, 0), 1);
    ck_assert(!read_at(&watch, QUOTA, 2, 0, 999));
    ck_assert(read_at(&watch, QUOTA, 3, 0, 1000));
}
END_TEST

START_TEST(test_finding_no_path_is_no_release) {
    MemoryWatch watch = {0};
    ck_assert(read_at(&watch, QUOTA, 1, 0, 0));
    ck_assert_uint_eq(pick(&watch, (uint64_t[]){10}, 1, 0), 0);
    ck_assert(read_at(&watch, QUOTA, 2, 0, 1));
}
END_TEST

START_TEST(test_forty_percent_is_freed_from_the_furthest_ahead) {
    MemoryWatch watch = {0};
    read_at(&watch, QUOTA, 1, 0, 0);
    ck_assert_uint_eq(pick(&watch, (uint64_t[]){30000, 30000, 10000, 30000}, 4, 0), 0xc);
    ck_assert_uint_eq(pick(&watch, (uint64_t[]){30000, 30000, 9999, 30000}, 4, 0), 0xe);
}
END_TEST

START_TEST(test_the_share_is_of_pending_bytes_not_of_the_quota) {
    MemoryWatch watch = {0};
    read_at(&watch, 70000, 1, 0, 0);
    ck_assert_uint_eq(pick(&watch, (uint64_t[]){42000, 28000}, 2, 0), 0x2);
    ck_assert_uint_eq(pick(&watch, (uint64_t[]){42001, 27999}, 2, 0), 0x3);
}
END_TEST

START_TEST(test_paths_under_256_bytes_are_spared) {
    MemoryWatch watch = {0};
    read_at(&watch, QUOTA, 1, 0, 0);
    ck_assert_uint_eq(pick(&watch, (uint64_t[]){256, 255}, 2, 0), 0x1);
}
END_TEST

START_TEST(test_stage_pressure_lasts_from_the_limit_down_to_sixty_percent) {
    ck_assert(!memory_pressure_is_high(&policy, false, 999, 1000));
    ck_assert(memory_pressure_is_high(&policy, false, 1000, 1000));
    ck_assert(memory_pressure_is_high(&policy, true, 601, 1000));
    ck_assert(!memory_pressure_is_high(&policy, true, 600, 1000));
}
END_TEST

UNIT_SUITE(memory_policy, test_hard_limit_is_the_quota, test_deadlock_takes_five_seconds,
           test_deadlock_needs_more_than_sixty_percent, test_one_drained_byte_restarts_the_window,
           test_silence_is_no_deadlock, test_releases_are_a_second_apart, test_finding_no_path_is_no_release,
           test_forty_percent_is_freed_from_the_furthest_ahead,
           test_the_share_is_of_pending_bytes_not_of_the_quota, test_paths_under_256_bytes_are_spared,
           test_stage_pressure_lasts_from_the_limit_down_to_sixty_percent)

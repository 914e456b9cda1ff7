#include "appliance/store/disk_policy.h"
#include "tests/unit/unit.h"

static Disk disk_with(uint64_t bytes) {
    Disk disk = {.cap = 8000, .release_percent = 40};
    disk_note_backlog(&disk, bytes);
    return disk;
}

START_TEST(test_a_lone_stream_waits_from_the_cap_until_the_release_share_is_free) {
    Disk disk = disk_with(8000);
    ck_assert(!disk_makes_wait(&disk, (StreamLoad){.bytes = 8000}, 1));
    disk_note_backlog(&disk, 8001);
    ck_assert(disk_makes_wait(&disk, (StreamLoad){.bytes = 8001}, 1));
    disk_note_backlog(&disk, 4801);
    ck_assert(disk_makes_wait(&disk, (StreamLoad){.bytes = 4801, .is_waiting = true}, 1));
    disk_note_backlog(&disk, 4800);
    ck_assert(!disk_makes_wait(&disk, (StreamLoad){.bytes = 4800, .is_waiting = true}, 1));
}
END_TEST

START_TEST(test_on_a_full_disk_a_stream_flows_within_its_allowance) {
    Disk disk = disk_with(9000);
    ck_assert(!disk_makes_wait(&disk, (StreamLoad){.bytes = 1000}, 2));
    ck_assert(disk_makes_wait(&disk, (StreamLoad){.bytes = 1001}, 2));
    ck_assert(disk_makes_wait(&disk, (StreamLoad){.bytes = 601, .is_waiting = true}, 2));
    ck_assert(!disk_makes_wait(&disk, (StreamLoad){.bytes = 600, .is_waiting = true}, 2));
}
END_TEST

START_TEST(test_a_drained_stream_never_waits) {
    Disk disk = {.cap = 1, .release_percent = 100, .is_full = true};
    ck_assert(!disk_makes_wait(&disk, (StreamLoad){.is_waiting = true}, 256));
    ck_assert(!disk_makes_wait(&disk, (StreamLoad){.is_waiting = true, .is_left_behind = true}, 256));
}
END_TEST

START_TEST(test_a_stream_that_was_left_behind_is_paced_on_an_empty_disk) {
    Disk disk = disk_with(501);
    ck_assert(!disk_makes_wait(&disk, (StreamLoad){.bytes = 500, .is_left_behind = true}, 2));
    ck_assert(disk_makes_wait(&disk, (StreamLoad){.bytes = 501, .is_left_behind = true}, 2));
}
END_TEST

START_TEST(test_starving_must_outlast_the_gap_between_checkpoints) {
    int64_t since_ms = 0;
    ck_assert(!disk_has_starved(&since_ms, true, 1000));
    ck_assert(!disk_has_starved(&since_ms, true, 1600));
    ck_assert(!disk_has_starved(&since_ms, false, 1700));
    ck_assert(!disk_has_starved(&since_ms, true, 1800));
    ck_assert(disk_has_starved(&since_ms, true, 2500));
}
END_TEST

UNIT_SUITE(disk_policy, test_a_lone_stream_waits_from_the_cap_until_the_release_share_is_free,
           test_on_a_full_disk_a_stream_flows_within_its_allowance, test_a_drained_stream_never_waits,
           test_a_stream_that_was_left_behind_is_paced_on_an_empty_disk,
           test_starving_must_outlast_the_gap_between_checkpoints)

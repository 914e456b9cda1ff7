#include "appliance/collector/spread/probation.h"
#include "tests/unit/unit.h"

static Probation after_free_losses(int64_t now_ms) {
    Probation probation = {0};
    for (unsigned i = 0; i < PROBATION_FREE_LOSSES; i++)
        ck_assert_int_eq(probation_note_loss(&probation, now_ms), 0);
    return probation;
}

START_TEST(test_it_doubles_up_to_a_cap) {
    Probation probation = after_free_losses(1000);
    ck_assert_int_eq(probation_note_loss(&probation, 2000), PROBATION_FIRST_MS);
    ck_assert_int_eq(probation.ends_ms, 2000 + PROBATION_FIRST_MS);
    ck_assert_int_eq(probation_note_loss(&probation, probation.ends_ms), INT64_C(2) * PROBATION_FIRST_MS);
    for (unsigned i = 0; i < 100; i++)
        probation_note_loss(&probation, probation.ends_ms);
    ck_assert_int_eq(probation_note_loss(&probation, probation.ends_ms), PROBATION_MAX_MS);
}
END_TEST

START_TEST(test_losses_that_are_far_apart_are_forgotten) {
    Probation probation = after_free_losses(1000);
    ck_assert_int_eq(probation_note_loss(&probation, 1000 + PROBATION_FORGET_MS - 1), PROBATION_FIRST_MS);
    ck_assert_int_eq(probation_note_loss(&probation, probation.ends_ms + PROBATION_FORGET_MS), 0);
}
END_TEST

UNIT_SUITE(probation, test_it_doubles_up_to_a_cap, test_losses_that_are_far_apart_are_forgotten)

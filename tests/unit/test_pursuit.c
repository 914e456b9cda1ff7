#include "appliance/collector/spread/pursuit.h"
#include "tests/unit/unit.h"

static void tick(Lead *lead, Pursuit *pursuit, uint64_t resolved_ts, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        lead_on_tick(lead, resolved_ts);
        pursuit_on_tick(pursuit, lead);
    }
}

START_TEST(test_a_deputy_must_have_read_up_to_a_group_that_is_behind) {
    Lead lead = lead_at(1000);
    Pursuit pursuit = {0};
    pursuit_note(&pursuit, 499);
    ck_assert(!pursuit_has_reached(&pursuit, &lead, 500));
    pursuit_note(&pursuit, 500);
    ck_assert(pursuit_has_reached(&pursuit, &lead, 500));
}
END_TEST

START_TEST(test_a_deputy_may_trail_a_current_group_by_a_few_ticks) {
    Lead lead = lead_at(100);
    Pursuit pursuit = {0};
    pursuit_note(&pursuit, 100);
    tick(&lead, &pursuit, 200, LEAD_TICKS - 1);
    ck_assert(pursuit_has_reached(&pursuit, &lead, 200));
    tick(&lead, &pursuit, 200, 1);
    ck_assert(!pursuit_has_reached(&pursuit, &lead, 200));
}
END_TEST

START_TEST(test_a_quiet_source_stalls_nobody) {
    Lead lead = lead_at(100);
    Pursuit pursuit = {0};
    pursuit_note(&pursuit, 100);
    tick(&lead, &pursuit, 100, 10 * PURSUIT_STALL_TICKS);
    ck_assert(!pursuit_has_stalled(&pursuit));
}
END_TEST

START_TEST(test_one_that_stands_still_behind_has_stalled_until_it_moves) {
    Lead lead = lead_at(200);
    Pursuit pursuit = {0};
    pursuit_note(&pursuit, 100);
    tick(&lead, &pursuit, 200, PURSUIT_STALL_TICKS - 1);
    ck_assert(!pursuit_has_stalled(&pursuit));
    pursuit_note(&pursuit, 100);
    tick(&lead, &pursuit, 200, 1);
    ck_assert(pursuit_has_stalled(&pursuit));
    ck_assert(!pursuit_has_reached(&pursuit, &lead, 50));
    pursuit_note(&pursuit, 101);
    ck_assert(pursuit_has_reached(&pursuit, &lead, 50));
}
END_TEST

UNIT_SUITE(pursuit, test_a_deputy_must_have_read_up_to_a_group_that_is_behind,
           test_a_deputy_may_trail_a_current_group_by_a_few_ticks, test_a_quiet_source_stalls_nobody,
           test_one_that_stands_still_behind_has_stalled_until_it_moves)

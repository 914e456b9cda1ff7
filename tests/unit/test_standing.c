#include "appliance/coordinator/sight/diagnosis.h"
#include "tests/unit/unit.h"

static Finding *diagnose_standing(FeedState state, FeedStanding standing) {
    FeedReading feed = {.id = "shop", .error = "", .state = state, .standing = standing};
    return diagnose(&(ApplianceReading){0}, &feed);
}

START_TEST(test_a_changefeed_without_an_appliance_is_a_problem_unless_it_is_paused) {
    g_autoptr(Finding) running =
        diagnose_standing(FEED_STATE_NORMAL, (FeedStanding){.kind = STANDING_UNPLACED});
    ck_assert_str_eq(finding_verdict(running), "not_placed");
    ck_assert_str_eq(finding_severity(running), "problem");
    g_autoptr(Finding) paused =
        diagnose_standing(FEED_STATE_STOPPED, (FeedStanding){.kind = STANDING_UNPLACED});
    ck_assert_str_eq(finding_verdict(paused), "paused");
}
END_TEST

START_TEST(test_etcds_error_is_the_evidence_and_its_hint_the_next_step) {
    g_autoptr(Finding) finding =
        diagnose_standing(FEED_STATE_WARNING,
                          (FeedStanding){.kind = STANDING_NO_LEASE, .trouble = "refused\nhint: Start etcd."});
    ck_assert_str_eq(finding_verdict(finding), "no_lease");
    assert_contains((const char *)finding->evidence->pdata[0], "refused");
    ck_assert_str_eq(finding->next_step, "Start etcd.");
}
END_TEST

START_TEST(test_a_handover_is_a_notice_that_names_the_heir) {
    g_autoptr(Finding) finding =
        diagnose_standing(FEED_STATE_NORMAL, (FeedStanding){.kind = STANDING_MOVING, .appliance = "b:8300"});
    ck_assert_str_eq(finding_severity(finding), "notice");
    assert_contains(finding->summary, "b:8300");
}
END_TEST

UNIT_SUITE(standing, test_a_changefeed_without_an_appliance_is_a_problem_unless_it_is_paused,
           test_etcds_error_is_the_evidence_and_its_hint_the_next_step,
           test_a_handover_is_a_notice_that_names_the_heir)

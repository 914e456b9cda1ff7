#include "appliance/memctl/memory_share.h"
#include "tests/unit/unit.h"

enum {
    FEEDS = 100,
    LIMIT = 200000,
    QUOTA = 150000,
    BASE = LIMIT / 2 / FEEDS,
};

static MemoryClaim claims[FEEDS];

static void claim_quotas(void) {
    for (size_t i = 0; i < FEEDS; i++)
        claims[i] = (MemoryClaim){.quota = QUOTA};
}

/* Returns the sum of the grants. */
static uint64_t share(size_t count, int64_t now_ms) {
    MemoryClaim *pointers[FEEDS] = {NULL};
    for (size_t i = 0; i < count; i++)
        pointers[i] = &claims[i];
    memory_share(pointers, count, LIMIT, now_ms);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += claims[i].granted;
    return sum;
}

START_TEST(test_quotas_that_fit_are_granted) {
    claim_quotas();
    ck_assert_uint_eq(share(0, 1), 0);
    claims[1].quota = LIMIT - QUOTA;
    ck_assert_uint_eq(share(2, 1), LIMIT);
    ck_assert_uint_eq(claims[0].granted, QUOTA);
}
END_TEST

START_TEST(test_backlogs_everywhere_share_the_limit_evenly) {
    claim_quotas();
    for (size_t i = 0; i < FEEDS; i++)
        claims[i].pending_bytes = BASE / 4;
    ck_assert_uint_eq(share(FEEDS, 1), LIMIT);
    ck_assert_uint_eq(claims[0].granted, LIMIT / FEEDS);
}
END_TEST

START_TEST(test_one_backlog_gets_what_the_idle_leave_for_as_long_as_it_lasts) {
    claim_quotas();
    claims[0].pending_bytes = BASE / 4;
    ck_assert_uint_eq(share(FEEDS, 1000), LIMIT);
    ck_assert_uint_eq(claims[0].granted, BASE + LIMIT / 2);
    ck_assert_uint_eq(claims[1].granted, BASE);
    claims[0].pending_bytes = 0;
    ck_assert_uint_eq(share(FEEDS, 2999), LIMIT);
    ck_assert_uint_eq(share(FEEDS, 3000), LIMIT / 2);
}
END_TEST

START_TEST(test_what_one_still_holds_is_not_granted_to_others) {
    claim_quotas();
    for (size_t i = 0; i < FEEDS; i++)
        claims[i].pending_bytes = i == 0 ? LIMIT / 2 : BASE;
    uint64_t others = share(FEEDS, 1) - claims[0].granted;
    ck_assert_uint_le(others + claims[0].pending_bytes, LIMIT);
    ck_assert_uint_ge(claims[1].granted, BASE);
}
END_TEST

START_TEST(test_no_grant_passes_its_quota_or_the_limit) {
    claim_quotas();
    claims[0] = (MemoryClaim){.quota = UINT64_MAX, .pending_bytes = LIMIT / 2};
    claims[1] = (MemoryClaim){.quota = 10, .pending_bytes = 10};
    ck_assert_uint_eq(share(2, 1), LIMIT);
    ck_assert_uint_eq(claims[1].granted, 10);
}
END_TEST

UNIT_SUITE(memory_share, test_quotas_that_fit_are_granted, test_backlogs_everywhere_share_the_limit_evenly,
           test_one_backlog_gets_what_the_idle_leave_for_as_long_as_it_lasts,
           test_what_one_still_holds_is_not_granted_to_others, test_no_grant_passes_its_quota_or_the_limit)

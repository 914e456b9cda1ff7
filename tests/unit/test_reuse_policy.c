#include "appliance/store/reuse_policy.h"
#include "tests/unit/unit.h"

#define SCOPE(...)                                                                                           \
    (&(Pb__Scope){.rules = (char *[]){__VA_ARGS__}, .n_rules = G_N_ELEMENTS(((char *[]){__VA_ARGS__}))})

START_TEST(test_a_scope_contains_only_what_its_rules_prove) {
    ck_assert(scope_contains(NULL, SCOPE("shop.*")));
    ck_assert(!scope_contains(SCOPE("shop.*"), NULL));
    ck_assert(scope_contains(SCOPE("shop.*"), SCOPE("shop.a", "shop.b")));
    ck_assert(scope_contains(SCOPE("shop.*", "crm.*"), SCOPE("shop.*", "!shop.a")));
    ck_assert(scope_contains(SCOPE("s*.t?", "crm.*"), SCOPE("s*.t?")));
    ck_assert(!scope_contains(SCOPE("shop.a"), SCOPE("shop.*")));
    ck_assert(!scope_contains(SCOPE("shop.*", "!shop.a"), SCOPE("shop.*")));
    ck_assert(!scope_contains(SCOPE("shop.*", "!shop.a"), SCOPE("shop.a")));
    ck_assert(!scope_contains(SCOPE("s*.t?", "!shop.t1"), SCOPE("s*.t?")));
    ck_assert(!scope_contains(SCOPE("shop.*"), SCOPE("shop.a", "crm.a")));
    ck_assert(scope_equal(SCOPE("shop.a", "shop.b"), SCOPE("shop.b", "shop.a")));
    Pb__Scope by_case = *SCOPE("shop.*");
    by_case.case_sensitive = true;
    ck_assert(!scope_contains(&by_case, SCOPE("shop.a")));
}
END_TEST

START_TEST(test_the_exact_stream_wins_and_then_the_smallest) {
    const ReuseOffer offers[] = {
        {NULL, 10, 90},
        {SCOPE("shop.*"), 20, 90},
        {SCOPE("shop.*", "crm.*"), 15, 90},
        {SCOPE("shop.a"), 50, 80},
        {SCOPE("shop.b"), 0, 99},
    };
    const Pb__Scope *wanted = SCOPE("shop.a");
    ck_assert_ptr_eq(reuse_choose(offers, G_N_ELEMENTS(offers), wanted, 50), &offers[3]);
    ck_assert_ptr_eq(reuse_choose(offers, G_N_ELEMENTS(offers), wanted, 49), &offers[1]);
    ck_assert_ptr_eq(reuse_choose(offers, G_N_ELEMENTS(offers), wanted, 81), &offers[1]);
    ck_assert_ptr_eq(reuse_choose(offers, G_N_ELEMENTS(offers), wanted, 19), &offers[2]);
    ck_assert_ptr_eq(reuse_choose(offers, G_N_ELEMENTS(offers), wanted, 10), &offers[0]);
    ck_assert_ptr_null(reuse_choose(offers, G_N_ELEMENTS(offers), wanted, 9));
    ck_assert_ptr_null(reuse_choose(offers, G_N_ELEMENTS(offers), wanted, 91));
}
END_TEST

START_TEST(test_the_containing_stream_is_left_only_once_the_exact_one_has_caught_up) {
    ck_assert_int_eq(reuse_first_state(SCOPE("shop.a"), SCOPE("shop.a"), true), REUSE_EXACT);
    ck_assert_int_eq(reuse_first_state(NULL, SCOPE("shop.a"), true), REUSE_CONTAINING);
    ck_assert_int_eq(reuse_first_state(NULL, SCOPE("shop.a"), false), REUSE_PENDING);
    ck_assert_int_eq(reuse_next_state(REUSE_PENDING, 70, 60, 69), REUSE_PENDING);
    ck_assert_int_eq(reuse_next_state(REUSE_PENDING, 70, 60, 70), REUSE_REMOVING);
    ck_assert_int_eq(reuse_next_state(REUSE_PENDING, 70, 70, 70), REUSE_PENDING);
    ck_assert_int_eq(reuse_next_state(REUSE_CONTAINING, 70, 60, 71), REUSE_CONTAINING);
}
END_TEST

UNIT_SUITE(reuse_policy, test_a_scope_contains_only_what_its_rules_prove,
           test_the_exact_stream_wins_and_then_the_smallest,
           test_the_containing_stream_is_left_only_once_the_exact_one_has_caught_up)

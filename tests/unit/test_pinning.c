#include "appliance/supervisor/pinning.h"
#include "tests/unit/unit.h"

START_TEST(test_numbers_belong_to_the_role_before_them) {
    Pinning pinning;
    ck_assert(pinning_parse(&pinning, "puller=1, collector=2-3,6,store=1023", NULL));
    const cpu_set_t *collector = &pinning.cpus[ROLE_COLLECTOR];
    ck_assert_int_eq(CPU_COUNT(collector), 3);
    ck_assert(CPU_ISSET(2, collector) && CPU_ISSET(3, collector) && CPU_ISSET(6, collector));
    ck_assert_int_eq(CPU_COUNT(&pinning.cpus[ROLE_PULLER]), 1);
    ck_assert(CPU_ISSET(1, &pinning.cpus[ROLE_PULLER]));
    ck_assert(CPU_ISSET(1023, &pinning.cpus[ROLE_STORE]));
    ck_assert_int_eq(CPU_COUNT(&pinning.cpus[ROLE_BROKER]), 0);
}
END_TEST

START_TEST(test_a_malformed_list_is_refused) {
    const char *const lists[] = {"1",        "pusher=1",  "puller",     "puller=",     "puller=1,",
                                 "=1",       "puller=-1", "puller=3-2", "puller=1-",   "puller=1-2-3",
                                 "puller=x", ",",         "puller==1",  "puller=1024", "puller=1 2"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        Pinning pinning;
        g_autoptr(GError) error = NULL;
        ck_assert_msg(!pinning_parse(&pinning, lists[i], &error), "%s", lists[i]);
        ck_assert_ptr_nonnull(strstr(error->message, "\nhint: "));
    }
}
END_TEST

START_TEST(test_checking_leaves_the_own_cpus_as_they_were) {
    Pinning pinning;
    g_autofree char *list = g_strdup_printf("broker=%d", sched_getcpu());
    ck_assert(pinning_parse(&pinning, list, NULL));
    cpu_set_t before;
    cpu_set_t after;
    sched_getaffinity(0, sizeof before, &before);
    ck_assert(pinning_apply(&pinning, ROLE_BROKER));
    ck_assert(pinning_check(&pinning, NULL));
    sched_getaffinity(0, sizeof after, &after);
    sched_setaffinity(0, sizeof before, &before);
    ck_assert(CPU_EQUAL(&after, &pinning.cpus[ROLE_BROKER]));
}
END_TEST

UNIT_SUITE(pinning, test_numbers_belong_to_the_role_before_them, test_a_malformed_list_is_refused,
           test_checking_leaves_the_own_cpus_as_they_were)

#include "appliance/puller/turns.h"
#include "tests/unit/unit.h"

#include <stdatomic.h>
#include <stdbool.h>

enum {
    THREADS = 8,
    ROUNDS = 200,
};

static Turns *turns;
static atomic_uint inside;
static atomic_bool was_crowded;

static void *take_turns(void *uri) {
    for (int round = 0; round < ROUNDS; round++) {
        TurnLine *line = turn_await(turns, uri);
        if (atomic_fetch_add(&inside, 1) >= 2)
            atomic_store(&was_crowded, true);
        g_thread_yield();
        atomic_fetch_sub(&inside, 1);
        turn_end(line);
    }
    return NULL;
}

START_TEST(test_the_accounts_of_one_source_share_its_turns) {
    turns = turns_new(2);
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new("turns", take_turns, i % 2 == 0 ? "mysql://a@db/" : "mysql://b:x@DB:3306/");
    for (int i = 0; i < THREADS; i++)
        g_thread_join(threads[i]);
    ck_assert(!atomic_load(&was_crowded));
}
END_TEST

START_TEST(test_a_busy_source_holds_up_no_other) {
    turns = turns_new(1);
    TurnLine *busy = turn_await(turns, "mysql://a@db/");
    ck_assert_ptr_ne(turn_await(turns, "mysql://a@db:3307/"), busy);
    ck_assert_ptr_ne(turn_await(turns, "mysql://a@db/?ssl-mode=required"), busy);
}
END_TEST

UNIT_SUITE(turns, test_the_accounts_of_one_source_share_its_turns, test_a_busy_source_holds_up_no_other)

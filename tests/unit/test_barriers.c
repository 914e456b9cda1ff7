#include "appliance/collector/barriers.h"
#include "appliance/collector/topology.h"
#include "tests/unit/unit.h"

#define ADD(barriers, ts, KIND, database, table) add(barriers, ts, PB__DDL__KIND__##KIND, database, table)

static Barrier *add(Barriers *barriers, uint64_t ts, Pb__Ddl__Kind kind, char *database, char *table) {
    Pb__DdlName name = PB__DDL_NAME__INIT;
    name.database = database;
    name.table = table;
    Pb__Ddl ddl = PB__DDL__INIT;
    ddl.kind = kind;
    ddl.names = (Pb__DdlName *[]){&name};
    ddl.n_names = 1;
    return barriers_add(barriers, (Position){ts, 1}, message_copy(&ddl));
}

static bool is_next(const Barriers *barriers, const Barrier *barrier) {
    return barriers_blocker(barriers, barrier, barrier->tables) == NULL;
}

START_TEST(test_a_ddl_holds_up_only_its_own_table) {
    Barriers *barriers = barriers_new();
    Barrier *first = ADD(barriers, 10, ALTER_TABLE, "shop", "Item");
    Barrier *other = ADD(barriers, 20, ALTER_TABLE, "shop", "sale");
    Barrier *second = ADD(barriers, 30, DROP_TABLE, "shop", "item");
    ck_assert_uint_eq(barriers_gate(barriers, "`shop`.`item`").ts, 10);
    ck_assert_uint_eq(barriers_gate(barriers, "`shop`.`user`").ts, UINT64_MAX);
    ck_assert(is_next(barriers, first) && is_next(barriers, other) && !is_next(barriers, second));
    other->ddl->names_constraint = true;
    ck_assert(!is_next(barriers, other));
    barriers_remove(barriers, first);
    ck_assert_uint_eq(barriers_gate(barriers, "`shop`.`item`").ts, 30);
    ck_assert(is_next(barriers, second));
    barriers_free(barriers);
}
END_TEST

START_TEST(test_a_database_ddl_orders_all_in_that_database) {
    Barriers *barriers = barriers_new();
    Barrier *before = ADD(barriers, 10, ALTER_TABLE, "shop", "item");
    Barrier *drop = ADD(barriers, 20, DROP_DATABASE, "shop", "");
    Barrier *after = ADD(barriers, 30, CREATE_TABLE, "shop", "new");
    Barrier *outside = ADD(barriers, 40, CREATE_TABLE, "shop2", "new");
    ck_assert_uint_eq(barriers_gate(barriers, "`shop`.`any`").ts, 20);
    ck_assert(!is_next(barriers, drop) && !is_next(barriers, after) && is_next(barriers, outside));
    barriers_remove(barriers, before);
    ck_assert(is_next(barriers, drop) && !is_next(barriers, after));
    barriers_free(barriers);
}
END_TEST

START_TEST(test_a_view_orders_ddl_and_an_unknown_statement_rows_too) {
    Barriers *barriers = barriers_new();
    ADD(barriers, 10, CREATE_TABLE, "a", "t");
    Barrier *view = ADD(barriers, 20, VIEW, "b", "v");
    Barrier *after = ADD(barriers, 30, CREATE_TABLE, "c", "t");
    ck_assert(!is_next(barriers, view) && !is_next(barriers, after));
    ck_assert_uint_eq(barriers_gate(barriers, "`d`.`t`").ts, UINT64_MAX);
    ADD(barriers, 40, UNKNOWN, "", "");
    ck_assert_uint_eq(barriers_gate(barriers, "`d`.`t`").ts, 40);
    barriers_free(barriers);
}
END_TEST

START_TEST(test_a_routine_passes_table_ddl_and_holds_none) {
    Barriers *barriers = barriers_new();
    Barrier *database = ADD(barriers, 5, CREATE_DATABASE, "a", "");
    ADD(barriers, 10, ALTER_TABLE, "a", "t");
    Barrier *routine = ADD(barriers, 20, ROUTINE, "a", "f");
    Barrier *after = ADD(barriers, 30, ALTER_TABLE, "b", "t");
    ck_assert(!is_next(barriers, routine) && is_next(barriers, after));
    barriers_remove(barriers, database);
    ck_assert(is_next(barriers, routine));
    barriers_free(barriers);
}
END_TEST

/* Puts each that must wait to sleep, and returns the first that need not. */
static Barrier *next_to_run(Barriers *barriers, unsigned *looks) {
    for (Barrier *barrier = NULL; (barrier = barriers_first_awake(barriers)) != NULL;) {
        ++*looks;
        Barrier *blocker = barriers_blocker(barriers, barrier, barrier->tables);
        barrier_sleep(barrier, blocker == NULL ? NULL : &blocker->followers);
        if (blocker == NULL)
            return barrier;
    }
    return NULL;
}

START_TEST(test_each_of_many_barriers_is_looked_at_only_a_few_times) {
    const unsigned count = 10000;
    Barriers *barriers = barriers_new();
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *table = g_strdup_printf("t%u", i % 3 == 0 ? 0 : i);
        if (i % 100 == 0)
            ADD(barriers, i, VIEW, "d", "v");
        else if (i % 70 == 0)
            ADD(barriers, i, ALTER_DATABASE, "d", "");
        else
            ADD(barriers, i, ALTER_TABLE, "d", table);
    }
    unsigned looks = 0;
    GQueue running = G_QUEUE_INIT;
    while (barriers_first(barriers) != NULL) {
        for (Barrier *next = NULL; (next = next_to_run(barriers, &looks)) != NULL;)
            g_queue_push_tail(&running, next);
        ck_assert_uint_gt(running.length, 0);
        barriers_remove(barriers, g_queue_pop_tail(&running));
    }
    ck_assert_uint_le(looks / count, 2);
    barriers_free(barriers);
}
END_TEST

static void add_key(GArray *keys, const char *child, const char *parent, bool cascades) {
    ForeignKey key = {g_strdup(child), g_strdup(parent), cascades};
    g_array_append_val(keys, key);
}

START_TEST(test_one_cascade_marks_a_whole_component_until_it_goes) {
    Topology *topology = topology_new();
    g_autoptr(GArray) keys = foreign_keys_new();
    add_key(keys, "B", "a", false);
    add_key(keys, "c", "B", true);
    add_key(keys, "y", "x", false);
    topology_update(topology, NULL, keys);
    ck_assert_ptr_eq(topology_component(topology, "a"), topology_component(topology, "c"));
    ck_assert_str_eq(topology_component(topology, "c")->tables->pdata[0], "a");
    ck_assert_str_eq(topology_spellings(topology, "b")->pdata[0], "B");
    ck_assert(topology_component(topology, "a")->cascades && !topology_component(topology, "x")->cascades);
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    g_ptr_array_add(dropped, "c");
    g_array_set_size(keys, 0);
    topology_update(topology, dropped, keys);
    ck_assert_ptr_null(topology_component(topology, "c"));
    ck_assert(!topology_component(topology, "a")->cascades);
    topology_free(topology);
}
END_TEST

UNIT_SUITE(barriers, test_each_of_many_barriers_is_looked_at_only_a_few_times,
           test_a_routine_passes_table_ddl_and_holds_none, test_a_ddl_holds_up_only_its_own_table,
           test_a_database_ddl_orders_all_in_that_database,
           test_a_view_orders_ddl_and_an_unknown_statement_rows_too,
           test_one_cascade_marks_a_whole_component_until_it_goes)

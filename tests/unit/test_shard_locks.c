#include "appliance/collector/shard/locks.h"
#include "appliance/collector/shard/statement.h"
#include "tests/unit/unit.h"

enum {
    SHARDS = 3,
    DDLS = 2,
    ORDERS = 90, /* Of three shards' two DDL: 6! / 2^3 */
    SEED = 7,
};

#define TARGET "`shop`.`orders`"
#define START "`n` int NOT NULL, `note` varchar(10) DEFAULT NULL"

static Pb__Definition *table_of(const char *lines) {
    g_autofree char *text =
        g_strdup_printf("CREATE TABLE `t` (`id` int NOT NULL, %s, PRIMARY KEY (`id`)) ENGINE=InnoDB", lines);
    return definition_parse(text);
}

/* When an optimistic shard waits at a DDL. */
typedef enum {
    NEVER,
    FOR_FIRST_DDL, /* Until all have made the one before it. */
    FOR_ALL,
} Wait;

typedef struct {
    const char *clause;
    const char *after;
    Wait wait;
} Alter;

static const Alter sequences[][DDLS] = {
    {{"ADD c INT", START ", `c` int", NEVER}, {"DROP n", "`note` varchar(10), `c` int", NEVER}},
    {{"MODIFY n BIGINT NOT NULL", "`n` bigint NOT NULL, `note` varchar(10)", NEVER},
     {"ADD UNIQUE (n)", "`n` bigint NOT NULL, `note` varchar(10), UNIQUE KEY `n` (`n`)", NEVER}},
    {{"RENAME COLUMN n TO m", "`m` int NOT NULL, `note` varchar(10)", FOR_ALL},
     {"MODIFY note VARCHAR(5)", "`m` int NOT NULL, `note` varchar(5)", NEVER}},
    {{"ADD c INT", START ", `c` int", NEVER}, {"CHANGE c d INT", START ", `d` int", FOR_ALL}},
    {{"DROP note", "`n` int NOT NULL", NEVER},
     {"ADD note INT", "`n` int NOT NULL, `note` int", FOR_FIRST_DDL}},
    {{"ADD c INT NOT NULL", START ", `c` int NOT NULL", FOR_ALL},
     {"MODIFY c TEXT", START ", `c` text", FOR_ALL}},
    {{"ADD c INT", START ", `c` int", NEVER}, {"DROP c", START, NEVER}},
};

typedef struct {
    Pb__ShardGroup *group;
    LockContext context;
    ShardSource sources[2];
    Pb__Definition *target;
    unsigned statement_count;
    GRand *dice;
    const Alter *alters;
    unsigned logged[SHARDS]; /* How many of them each has run on its source, */
    unsigned passed[SHARDS]; /* and how many its rows are past. */
} World;

static const char *const spans[] = {"`a`.`t0`", "`a`.`t1`", "`a`.`t2`"};

static void speak_for(World *world, unsigned shard) {
    world->context.source_id = world->sources[shard % 2].id;
}

/* As after a kill: nothing is left but the stored record. */
static void reload(World *world) {
    group_compact(world->group);
    message_replace(&world->group, world->group);
}

static void settle(World *world) {
    for (locks_advance(world->group, &world->context); world->group->run != NULL;
         locks_advance(world->group, &world->context)) {
        reload(world);
        message_replace(&world->target, group_definition(world->group, world->group->run->next));
        world->statement_count++;
        locks_finish(world->group);
    }
    reload(world);
}

static bool submit(World *world, unsigned shard, uint64_t ts, const char *clause, const char *lines,
                   GError **error) {
    speak_for(world, shard);
    g_autofree char *text = clause == NULL ? g_strdup("CREATE TABLE " TARGET " (id INT)")
                                           : g_strconcat("ALTER TABLE " TARGET " ", clause, NULL);
    g_autoptr(Pb__Ddl) ddl = statement_new(text, 0);
    ddl->time_us = (int64_t)ts;
    g_autoptr(Pb__Definition) after = table_of(lines);
    ShardEvent event = {.kind = clause == NULL ? SHARD_CREATE : SHARD_ALTER,
                        .span = spans[shard],
                        .place = {{ts, 1}, 0},
                        .after = after,
                        .ddl = ddl};
    const Pb__ShardMember *member = group_find_or_add(world->group, world->context.source_id, spans[shard]);
    g_autofree char *lineage = clause == NULL ? g_strdup("")
                                              : statement_lineage(ddl, member_actual(world->group, member),
                                                                  after, &event.resets_values);
    event.lineage = lineage;
    if (!locks_submit(world->group, &world->context, &event, error))
        return false;
    settle(world);
    return true;
}

static bool has_passed(const World *world, unsigned shard, uint64_t ts) {
    return member_has_passed(group_find(world->group, world->sources[shard % 2].id, spans[shard]),
                             (ShardPlace){{ts, 1}, 0});
}

static World *world_new(ShardMode mode, const Alter *alters) {
    World *world = g_new(World, 1);
    *world = (World){
        .group = group_new(TARGET),
        .context = {.mode = mode, .sources = world->sources, .source_count = 2, .now_us = G_TIME_SPAN_DAY},
        .sources = {{"a", true, 0}, {"b", true, 0}},
        .alters = alters};
    for (unsigned shard = 0; shard < SHARDS; shard++)
        ck_assert(submit(world, shard, 1, NULL, START, NULL));
    ck_assert_uint_eq(world->statement_count, 1);
    world->statement_count = 0;
    return world;
}

static void world_free(World *world) {
    message_free(world->group);
    message_free(world->target);
    g_free(world);
}

static uint64_t ts_of(unsigned ddl) {
    return 10 + ddl;
}

static Pb__Definition *definition_after(const World *world, unsigned count) {
    return table_of(count == 0 ? START : world->alters[count - 1].after);
}

static void assert_takes_rows(const Pb__Definition *target, const Pb__Definition *shard) {
    for (size_t i = 0; i < shard->n_parts; i++) {
        const Pb__TablePart *part = shard->parts[i];
        const Pb__TablePart *column = definition_find(target, part);
        if (!part_is_column(part))
            continue;
        ck_assert_ptr_nonnull(column);
        bool is_wider = (g_str_equal(part->body, "int") && g_str_equal(column->body, "bigint")) ||
                        (g_str_equal(part->body, "varchar(5)") && g_str_equal(column->body, "varchar(10)"));
        ck_assert(is_wider || g_str_equal(part->body, column->body));
    }
    for (size_t i = 0; i < target->n_parts; i++) {
        const Pb__TablePart *part = target->parts[i];
        ck_assert(definition_find(shard, part) != NULL || (part_is_column(part) && part->nullable));
    }
}

/* Takes every shard as far as it may go, and now and then sends an event again. */
static void flow(World *world) {
    for (unsigned turn = 0; turn < SHARDS * (DDLS + 1); turn++) {
        unsigned shard = turn % SHARDS;
        unsigned next = world->passed[shard];
        if (next > 0 && g_rand_int_range(world->dice, 0, 4) == 0)
            ck_assert(submit(world, shard, ts_of(next - 1), world->alters[next - 1].clause,
                             world->alters[next - 1].after, NULL));
        if (next == world->logged[shard])
            continue;
        ck_assert(
            submit(world, shard, ts_of(next), world->alters[next].clause, world->alters[next].after, NULL));
        world->passed[shard] += has_passed(world, shard, ts_of(next));
    }
}

static void assert_standing(const World *world) {
    unsigned least = MIN(world->logged[0], MIN(world->logged[1], world->logged[2]));
    for (unsigned shard = 0; shard < SHARDS; shard++) {
        unsigned expected = least;
        while (world->context.mode == SHARD_MODE_OPTIMISTIC && expected < world->logged[shard] &&
               (world->alters[expected].wait == NEVER ||
                (world->alters[expected].wait == FOR_FIRST_DDL && least > 0)))
            expected++;
        ck_assert_uint_eq(world->passed[shard], expected);
        g_autoptr(Pb__Definition) own = definition_after(world, world->passed[shard]);
        assert_takes_rows(world->target, own);
    }
    if (world->context.mode == SHARD_MODE_PESSIMISTIC)
        ck_assert_uint_eq(world->statement_count, least);
}

/* `order` has a shard in each ternary digit. Returns false if that is no order of two DDL each. */
static bool play(ShardMode mode, const Alter *alters, unsigned order, GRand *dice) {
    unsigned counts[SHARDS] = {0};
    for (unsigned i = 0, rest = order; i < SHARDS * DDLS; i++, rest /= SHARDS) {
        if (++counts[rest % SHARDS] > DDLS)
            return false;
    }
    World *world = world_new(mode, alters);
    world->dice = dice;
    for (unsigned i = 0; i < SHARDS * DDLS; i++, order /= SHARDS) {
        world->logged[order % SHARDS]++;
        flow(world);
        assert_standing(world);
    }
    g_autoptr(Pb__Definition) last = definition_after(world, DDLS);
    ck_assert(definition_equal(world->target, last));
    ck_assert(!locks_are_open(world->group));
    world_free(world);
    return true;
}

static void play_every_order(ShardMode mode) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(SEED);
    for (size_t i = 0; i < G_N_ELEMENTS(sequences); i++) {
        unsigned played = 0;
        for (unsigned order = 0; played < ORDERS; order++)
            played += play(mode, sequences[i], order, dice);
    }
}

START_TEST(test_every_order_of_three_pessimistic_shards_and_two_ddls) {
    play_every_order(SHARD_MODE_PESSIMISTIC);
}
END_TEST

START_TEST(test_every_order_of_three_optimistic_shards_and_two_ddls) {
    play_every_order(SHARD_MODE_OPTIMISTIC);
}
END_TEST

START_TEST(test_a_rename_conflicts_with_a_drop_and_an_add_that_look_the_same) {
    const char *after = "`n` int NOT NULL, `memo` varchar(10)";
    World *world = world_new(SHARD_MODE_PESSIMISTIC, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(submit(world, 0, 10, "RENAME COLUMN note TO memo", after, NULL));
    ck_assert(!submit(world, 1, 10, "DROP note, ADD memo VARCHAR(10)", after, &error));
    assert_contains(error->message, "`a`.`t0` on source a waits to have");
    world_free(world);
}
END_TEST

START_TEST(test_a_lock_waits_for_a_source_without_shards_until_it_has_read_that_far) {
    World *world = world_new(SHARD_MODE_PESSIMISTIC, NULL);
    member_remove(group_find(world->group, "b", spans[1]));
    world->sources[1].has_begun = false;
    ck_assert(submit(world, 0, 10, "ADD c INT", START ", `c` int", NULL));
    ck_assert(submit(world, 2, 20, "ADD c INT", START ", `c` int", NULL));
    world->sources[1] = (ShardSource){"b", true, G_USEC_PER_SEC + 19};
    settle(world);
    ck_assert_uint_eq(world->statement_count, 0);
    world->sources[1].seen_us = G_USEC_PER_SEC + 20;
    settle(world);
    ck_assert_uint_eq(world->statement_count, 1);
    ck_assert(has_passed(world, 0, 10) && has_passed(world, 2, 20));
    world_free(world);
}
END_TEST

START_TEST(test_a_column_stays_when_the_only_shard_that_has_it_is_dropped) {
    World *world = world_new(SHARD_MODE_OPTIMISTIC, NULL);
    ck_assert(submit(world, 0, 10, "ADD c INT", START ", `c` int", NULL));
    member_remove(group_find(world->group, "a", spans[0]));
    settle(world);
    g_autoptr(Pb__Definition) wide = table_of(START ", `c` int");
    ck_assert(definition_equal(world->target, wide));
    ck_assert(!locks_are_open(world->group));
    world_free(world);
}
END_TEST

START_TEST(test_a_definition_is_cut_where_words_end_and_not_inside_quotes) {
    g_autoptr(Pb__Definition) definition = definition_parse(
        "CREATE TABLE `a(b` (\n  `x,` enum('a) b','it''s') CHARACTER SET latin1 NOT NULL DEFAULT 'a) b' "
        "COMMENT '\\\\',\n  `src` char(2),\n  UNIQUE KEY `k` (`src`(1),`x,`)\n) ENGINE=InnoDB "
        "AUTO_INCREMENT=5 "
        "DEFAULT CHARSET=latin1\n/*!50100 PARTITION BY KEY () */");
    definition_remove_column(definition, "`src`");
    g_autofree char *text = definition_create_text(definition, "`t`");
    ck_assert_str_eq(text, "CREATE TABLE `t` (\n  `x,` enum('a) b','it''s') NOT NULL DEFAULT 'a) b' COMMENT "
                           "'\\\\',\n  UNIQUE KEY `k` (`x,`)\n) ENGINE=InnoDB CHARSET=latin1");
}
END_TEST

UNIT_SUITE(shard_locks, test_every_order_of_three_pessimistic_shards_and_two_ddls,
           test_every_order_of_three_optimistic_shards_and_two_ddls,
           test_a_rename_conflicts_with_a_drop_and_an_add_that_look_the_same,
           test_a_lock_waits_for_a_source_without_shards_until_it_has_read_that_far,
           test_a_column_stays_when_the_only_shard_that_has_it_is_dropped,
           test_a_definition_is_cut_where_words_end_and_not_inside_quotes)

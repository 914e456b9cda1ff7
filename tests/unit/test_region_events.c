#include "appliance/sources/tikv/feed/arena.h"
#include "appliance/sources/tikv/feed/reaction.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

static Arena arena;

static void *unpack(const ProtobufCMessageDescriptor *type, const char *hex) {
    g_auto(Buffer) bytes = {0};
    return arena_unpack(&arena, type, bytes_of_hex(&bytes, hex));
}

START_TEST(test_known_initialized_event) {
    const Tikv__FeedMessage *message = unpack(&tikv__feed_message__descriptor, "0a0a08021a040a0218053801");
    ck_assert_uint_eq(message->n_events, 1);
    ck_assert_uint_eq(message->events[0]->region_id, 2);
    ck_assert_uint_eq(message->events[0]->request_id, 1);
    ck_assert_uint_eq(message->events[0]->entries->n_entries, 1);
    ck_assert_int_eq(message->events[0]->entries->entries[0]->type, TIKV__ENTRY_TYPE__INITIALIZED);
    ck_assert_ptr_null(unpack(&tikv__feed_message__descriptor, "0a0a08021a040a02180538"));
}
END_TEST

START_TEST(test_known_resolved_ts_packed_or_not) {
    static const char *const forms[] = {"12080a02020310641801", "12080802080310641801"};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        const Tikv__FeedMessage *message = unpack(&tikv__feed_message__descriptor, forms[i]);
        ck_assert_uint_eq(message->resolved->ts, 100);
        ck_assert_uint_eq(message->resolved->request_id, 1);
        ck_assert_uint_eq(message->resolved->n_regions, 2);
        ck_assert_uint_eq(message->resolved->regions[0], 2);
        ck_assert_uint_eq(message->resolved->regions[1], 3);
    }
}
END_TEST

START_TEST(test_each_error_has_its_reaction) {
    static const struct {
        const char *hex;
        unsigned failures;
        Reaction expected;
    } cases[] = {
        {"0a06120408071003", 0, {REGION_ERROR_NOT_LEADER, REACTION_FOLLOW_LEADER, 0}},
        {"0a06120408071003", 1, {REGION_ERROR_NOT_LEADER, REACTION_FOLLOW_LEADER, 100}},
        {"0a06120408071003", 4, {REGION_ERROR_NOT_LEADER, REACTION_ASK_PD, 800}},
        {"0a021200", 0, {REGION_ERROR_NOT_LEADER, REACTION_ASK_PD, 50}},
        {"0a00", 0, {REGION_ERROR_NOT_LEADER, REACTION_ASK_PD, 50}},
        {"12020802", 0, {REGION_ERROR_REGION_NOT_FOUND, REACTION_ASK_PD, 50}},
        {"1a00", 0, {REGION_ERROR_EPOCH_NOT_MATCH, REACTION_ASK_PD, 50}},
        {"3a00", 2, {REGION_ERROR_SERVER_IS_BUSY, REACTION_REPEAT, 200}},
        {"3a0310e807", 0, {REGION_ERROR_SERVER_IS_BUSY, REACTION_REPEAT, 1000}},
        {"3a0b10ffffffffffffffffff01", 0, {REGION_ERROR_SERVER_IS_BUSY, REACTION_REPEAT, 600000}},
        {"42020802", UINT_MAX, {REGION_ERROR_CONGESTED, REACTION_REPEAT, 2000}},
        {"", 0, {REGION_ERROR_OTHER, REACTION_REPEAT, 50}},
        {"", 4, {REGION_ERROR_OTHER, REACTION_ASK_PD, 800}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Reaction reaction;
        const Tikv__FeedError *problem = unpack(&tikv__feed_error__descriptor, cases[i].hex);
        ck_assert(reaction_to(problem, cases[i].failures, 0, &reaction, NULL));
        ck_assert_int_eq(reaction.kind, cases[i].expected.kind);
        ck_assert_int_eq(reaction.step, cases[i].expected.step);
        ck_assert_int_eq(reaction.delay_ms, cases[i].expected.delay_ms);
    }
    ck_assert_int_eq(reaction_delay_ms(9, 0.5), 1500);
}
END_TEST

START_TEST(test_fatal_errors_say_why) {
    static const char *const cases[][2] = {
        {"22020802", "duplicate request"},
        {"2a050a03391b30", "requires version \"9\\0330\""},
        {"320408071008", "cluster 7, not to 8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Reaction reaction;
        g_autoptr(GError) error = NULL;
        ck_assert(!reaction_to(unpack(&tikv__feed_error__descriptor, cases[i][0]), 0, 0, &reaction, &error));
        ck_assert(error_is(error, RF_ERROR_FATAL));
        assert_contains(error->message, cases[i][1]);
        assert_contains(error->message, "\nhint: ");
    }
}
END_TEST

UNIT_SUITE(region_events, test_known_initialized_event, test_known_resolved_ts_packed_or_not,
           test_each_error_has_its_reaction, test_fatal_errors_say_why)

#include "appliance/coordinator/cluster/list_merge.h"
#include "tests/unit/unit.h"

/* The changefeed "b1" is on the appliance "b". */
static const char *holder_of(void *context, const char *id) {
    (void)context;
    return id[0] == 'a' ? "a" : id[0] == 'b' ? "b" : NULL;
}

static json_t *parse(const char *text) {
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *json = json_loads(quoted, 0, NULL);
    ck_assert_ptr_nonnull(json);
    return json;
}

static void assert_merged(const char *own_text, const char *answers_text, const char *expected_text) {
    json_t *own = parse(own_text);
    json_t *answers = parse(answers_text);
    json_t *expected = parse(expected_text);
    list_merge(own, answers, holder_of, NULL);
    g_autofree char *found = json_dumps(own, 0);
    ck_assert_msg(json_equal(own, expected), "%s", found);
    json_decref(own);
    json_decref(answers);
    json_decref(expected);
}

START_TEST(test_each_item_is_its_holders_if_that_has_answered) {
    assert_merged(
        "{'changefeeds': [{'id': 'a1'}, {'id': 'b1'}, {'id': 'x'}]}",
        "{'b': {'changefeeds': [{'id': 'a1', 'by': 'b'}, {'id': 'b1', 'by': 'b'}, {'id': 'x', 'by': 'b'}]}}",
        "{'changefeeds': [{'id': 'a1'}, {'id': 'b1', 'by': 'b'}, {'id': 'x'}]}");
}
END_TEST

START_TEST(test_the_holder_decides_whether_it_passes_a_filter) {
    assert_merged("{'total': 1, 'items': [{'id': 'b1'}]}", "{'b': {'items': [{'id': 'b2'}, {'id': 'b3'}]}}",
                  "{'total': 2, 'items': [{'id': 'b2'}, {'id': 'b3'}]}");
}
END_TEST

START_TEST(test_trouble_comes_first_and_then_the_greatest_lag) {
    assert_merged("{'items': [{'id': 'x', 'severity': 'notice'}, {'id': 'w', 'severity': 'ok'}]}",
                  "{'b': {'items': [{'id': 'b1', 'severity': 'problem', 'checkpoint_lag_ms': 1},"
                  "                 {'id': 'b2', 'severity': 'problem', 'checkpoint_lag_ms': 2}]}}",
                  "{'items': [{'id': 'b2', 'severity': 'problem', 'checkpoint_lag_ms': 2},"
                  "           {'id': 'b1', 'severity': 'problem', 'checkpoint_lag_ms': 1},"
                  "           {'id': 'x', 'severity': 'notice'}, {'id': 'w', 'severity': 'ok'}]}");
}
END_TEST

START_TEST(test_what_is_no_item_is_left_out) {
    assert_merged("{'items': [{'id': 'x'}]}", "{'a': [1], 'b': {'items': [7, {'id': 5}, null]}}",
                  "{'items': [{'id': 'x'}]}");
}
END_TEST

UNIT_SUITE(list_merge, test_each_item_is_its_holders_if_that_has_answered,
           test_the_holder_decides_whether_it_passes_a_filter,
           test_trouble_comes_first_and_then_the_greatest_lag, test_what_is_no_item_is_left_out)

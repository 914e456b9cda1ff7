/* What a condition refuses or doubts. What it answers is held against the servers in test_row_rules.py. */
#include "appliance/rules/expression.h"
#include "tests/unit/sample_table.h"
#include "tests/unit/unit.h"

typedef struct {
    const char *condition;
    const char *outcome;
} Case;

/* "yes", "no", or the stage that failed and its message. */
static char *outcome_of(const char *condition) {
    g_autoptr(Pb__Table) table = sample_table();
    g_autoptr(GError) error = NULL;
    if (!expression_check(condition, &error))
        return g_strconcat("unparsed: ", error->message, NULL);
    g_autoptr(Expression) expression = expression_new(condition, table, &error);
    if (expression == NULL)
        return g_strconcat("unfit: ", error->message, NULL);
    Cell cells[SAMPLE_COLUMN_COUNT];
    sample_cells(cells);
    bool holds = false;
    if (!expression_holds(expression, cells, &holds, &error))
        return g_strconcat("doubted: ", error->message, NULL);
    return g_strdup(holds ? "yes" : "no");
}

static void assert_outcomes(const Case *cases) {
    for (; cases->condition != NULL; cases++) {
        g_autofree char *outcome = outcome_of(cases->condition);
        ck_assert_msg(g_str_has_prefix(outcome, cases->outcome), "%.60s: %s", cases->condition, outcome);
        ck_assert(strlen(outcome) <= strlen("yes") || strstr(outcome, "\nhint: ") != NULL);
    }
}

START_TEST(test_bad_syntax_is_refused_with_its_place) {
    assert_outcomes((Case[]){
        {"", "unparsed: expected a column or a value at the end"},
        {"id = ", "unparsed: expected a column or a value at the end"},
        {"id == 1", "unparsed: expected a column or a value at \"= 1\""},
        {"(id = 1", "unparsed: expected ) at the end"},
        {"name = 'open", "unparsed: expected a column or a value at \"'open\""},
        {"id = 1; DROP TABLE t", "unparsed: expected a known operator at \"; DROP"},
        {"id = 1 /*!50000 AND id = 2 */", "unparsed: a condition cannot hold a versioned comment"},
        {"name REGEXP 'a'", "unparsed: expected a known operator at \"REGEXP"},
        {"id IN (SELECT 1)", "unparsed: expected a column or a value at \"SELECT"},
        {"id IS NULL + 1", "unparsed: expected a known operator"},
        {"id NOT 5", "unparsed: expected IN, BETWEEN or LIKE"},
        {"at < NOW()", "unparsed: a condition cannot call \"NOW\""},
        {"lenght(name)", "unparsed: a condition cannot call \"lenght\"\nhint: Did you mean \"length\"?"},
        {"left(name)", "unparsed: \"left\" has too few arguments"},
        {"name COLLATE utf8mb4_bim",
         "unparsed: COLLATE cannot name \"utf8mb4_bim\"\nhint: Did you mean \"utf8mb4_bin\""},
        {"id = 1e999", "unparsed: the number 1e999 is out of range"},
        {0},
    });
}
END_TEST

START_TEST(test_what_the_servers_read_differently_does_not_fit) {
    assert_outcomes((Case[]){
        {"prize > 1", "unfit: it has no column \"prize\"\nhint: Did you mean \"price\"?"},
        {"id = 'seven'", "unfit: \"seven\" is not a number"},
        {"at > 20240101", "unfit: an integer stands where a date is needed"},
        {"at > '01/02/2024'", "unfit: \"01/02/2024\" is not a date"},
        {"at > took", "unfit: the column \"took\""},
        {"at + 1", "unfit: the column \"at\""},
        {"born = 24", "unfit: a year needs four digits"},
        {"doc = 'null'", "unfit: the column \"doc\""},
        {"name = latin", "unfit: two texts have different collations"},
        {"czech = 'ch'", "unfit: ringfeed does not know the rules of the collation"},
        {"czech COLLATE utf8mb4_bin = 'ch'", "yes"},
        {"address = '127.0.0.1'", "unfit: text stands where a string of bytes"},
        {"digits IN ('1', 2)", "unfit: IN or BETWEEN has values of different kinds"},
        {"LENGTH(TRIM(latin))", "unfit: the bytes of computed text"},
        {"price & 1", "unfit: the column \"price\""},
        {"ROUND(price, id)", "unfit: the places"},
        {0},
    });
}
END_TEST

START_TEST(test_an_unsure_answer_is_an_error_unless_the_rest_decides) {
    assert_outcomes((Case[]){
        {"missing IS NULL", "doubted: the column \"missing\" is not in the binlog's image"},
        {"missing = 1 AND id = 7", "doubted"},
        {"missing = 1 AND id = 8", "no"},
        {"missing = 1 OR id = 7", "yes"},
        {"big * big > 0", "doubted: a result is out of range"},
        {"price / 3 = 0.666667", "doubted: the servers round a quotient differently"},
        {"price / 3 > 0.6666", "yes"},
        {"weight = 1.1", "doubted: a FLOAT is nearly equal"},
        {"weight = 1.1e0", "no"},
        {"digits = big", "doubted: the servers compare text with a long number"},
        {"big = 18446744073709551616e0", "doubted: an integer equals"},
        {"name = 'strasse 1 😀'", "doubted: ringfeed does not know how the collation"},
        {"name = 'strasse '", "doubted"},
        {"name = 'other'", "no"},
        {"name LIKE '%😁'", "doubted"},
        {"name LIKE 'STRA%😀'", "yes"},
        {"name LIKE '%spam%'", "no"},
        {"strict = 'ea'", "no"},
        {"strict < 'ea'", "doubted"},
        {"strict < 'eb'", "yes"},
        {"DATEDIFF(at, '2024-01-01')", "doubted: DATEDIFF"},
        {0},
    });
}
END_TEST

static char *repeat(const char *head, const char *text, size_t count, const char *tail) {
    GString *all = g_string_new(head);
    for (size_t i = 0; i < count; i++)
        g_string_append(all, text);
    return g_string_free(g_string_append(all, tail), false);
}

START_TEST(test_length_is_free_but_depth_and_size_are_limited) {
    g_autofree char *long_chain = repeat("", "id = 1 OR ", 3000, "id = 7");
    g_autofree char *long_list = repeat("id IN (", "1,", 10000, "7)");
    g_autofree char *brackets = repeat("", "(", 30000, "1");
    g_autofree char *signs = repeat("", "-!", 30000, "1");
    g_autofree char *sum = repeat("1", "+1", 30000, "");
    g_autofree char *opened = repeat("", "CASE ", 40, "1");
    g_autofree char *cases = repeat(opened, " WHEN 1 THEN 1 WHEN 2 THEN 2 END", 40, "");
    g_autofree char *large = repeat("name = '", "x", 70000, "'");
    const char *too_deep = "unparsed: the condition is nested too deeply";
    assert_outcomes((Case[]){{long_chain, "yes"},
                             {long_list, "yes"},
                             {brackets, too_deep},
                             {signs, too_deep},
                             {sum, too_deep},
                             {cases, too_deep},
                             {large, "unparsed: a condition must be"},
                             {0}});
}
END_TEST

UNIT_SUITE(expression, test_bad_syntax_is_refused_with_its_place,
           test_what_the_servers_read_differently_does_not_fit,
           test_an_unsure_answer_is_an_error_unless_the_rest_decides,
           test_length_is_free_but_depth_and_size_are_limited)

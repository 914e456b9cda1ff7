#include "appliance/rules/extraction.h"

#include "appliance/rules/spelling.h"
#include "proto/message.h"

struct Extraction {
    Pb__Route *route;
    GPtrArray *patterns; /* One for each of the route's columns. */
};

static GRegex *compile(const char *pattern, GError **error) {
    g_autofree char *valid = g_utf8_make_valid(pattern, -1);
    g_autofree char *quoted = spelling_quote(pattern);
    g_autoptr(GRegex) regex = g_regex_new(valid, 0, 0, NULL);
    if (regex != NULL && g_regex_get_capture_count(regex) > 0)
        return g_steal_pointer(&regex);
    fail(error, "%s %s\nhint: Put the part to keep in parentheses, as in orders_(.*).", quoted,
         regex == NULL ? "is not a valid regular expression" : "captures nothing");
    return NULL;
}

bool extraction_pattern_check(const char *pattern, GError **error) {
    g_autoptr(GRegex) regex = compile(pattern, error);
    return regex != NULL;
}

static bool check_column(const Pb__Route *route, size_t index, GError **error) {
    const Pb__ExtractColumn *column = route->extract_columns[index];
    if (column->from[0] == '\0' || column->regexp[0] == '\0' || column->target_column[0] == '\0')
        return fail(error, "an extract column is not whole\nhint: Give it from, regexp and target-column.");
    g_autofree char *quoted = spelling_quote(column->target_column);
    for (size_t i = 0; i < index; i++) {
        if (g_ascii_strcasecmp(route->extract_columns[i]->target_column, column->target_column) == 0)
            return fail(error, "a route extracts into %s twice\nhint: Give each its own column.", quoted);
    }
    return true;
}

Extraction *extraction_new(const Pb__Route *route, GError **error) {
    g_autoptr(Extraction) extraction = g_new(Extraction, 1);
    extraction->route = message_copy(route);
    extraction->patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (size_t i = 0; i < route->n_extract_columns; i++) {
        GRegex *regex =
            check_column(route, i, error) ? compile(route->extract_columns[i]->regexp, error) : NULL;
        if (regex == NULL)
            return NULL;
        g_ptr_array_add(extraction->patterns, regex);
    }
    return g_steal_pointer(&extraction);
}

void extraction_free(Extraction *extraction) {
    if (extraction == NULL)
        return;
    message_free(extraction->route);
    g_ptr_array_unref(extraction->patterns);
    g_free(extraction);
}

/* All the groups of the first match, joined; empty without a match. */
static char *capture(const GRegex *regex, const char *name) {
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, valid, 0, &match))
        return g_strdup("");
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    return g_strjoinv("", groups + 1);
}

void extraction_apply(const Extraction *extraction, const char *source_id, const char *database,
                      const char *table, GArray *out) {
    for (guint i = 0; i < extraction->patterns->len; i++) {
        const Pb__ExtractColumn *column = extraction->route->extract_columns[i];
        const char *name = g_str_equal(column->from, "table")    ? table
                           : g_str_equal(column->from, "schema") ? database
                                                                 : source_id;
        Extracted extracted = {g_strdup(column->target_column),
                               capture(extraction->patterns->pdata[i], name)};
        g_array_append_val(out, extracted);
    }
}

static void extracted_clear(void *element) {
    Extracted *extracted = element;
    g_free(extracted->column);
    g_free(extracted->value);
}

GArray *extracted_array_new(void) {
    GArray *array = g_array_new(false, false, sizeof(Extracted));
    g_array_set_clear_func(array, extracted_clear);
    return array;
}

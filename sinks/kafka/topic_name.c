#include "sinks/kafka/topic_name.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-"

enum {
    NAME_BYTES_MAX = 249
};

static bool is_dots(const char *name) {
    return g_str_equal(name, ".") || g_str_equal(name, "..");
}

bool topic_name_check(const char *name, GError **error) {
    size_t size = strlen(name);
    if (size <= NAME_BYTES_MAX && strspn(name, NAME_CHARACTERS) == size && !is_dots(name))
        return true;
    return fail(
        error,
        "the topic of --sink-uri is no name that Kafka takes\nhint: Use up to %d letters, digits, dots, "
        "hyphens and underscores. {schema} and {table} belong in a dispatcher's topic.",
        NAME_BYTES_MAX);
}

bool topic_expression_check(const char *expression, GError **error) {
    if (g_regex_match_simple("^([A-Za-z0-9._-]|\\{schema\\}|\\{table\\})++\\z", expression, G_REGEX_RAW, 0))
        return true;
    return fail(error, "the topic has a sign that Kafka does not take, or an unknown placeholder\n"
                       "hint: Use letters, digits, dots, hyphens, underscores, {schema} and {table}.");
}

/* One underscore for each character, however many bytes it has. */
static char *make_valid(const char *name) {
    g_autofree char *text = g_utf8_make_valid(name, -1);
    GString *valid = g_string_new(NULL);
    for (const char *next = text; *next != '\0'; next = g_utf8_next_char(next))
        g_string_append_c(valid, strchr(NAME_CHARACTERS, *next) != NULL ? *next : '_');
    return g_string_free(valid, false);
}

char *topic_expression_fill(const char *expression, const char *database, const char *table) {
    g_autofree char *valid_database = make_valid(database);
    g_autofree char *valid_table = make_valid(table);
    GString *name = g_string_new(expression);
    g_string_replace(name, "{schema}", valid_database, 0);
    g_string_replace(name, "{table}", valid_table, 0);
    g_string_truncate(name, NAME_BYTES_MAX);
    if (is_dots(name->str))
        g_strdelimit(name->str, ".", '_');
    return g_string_free(name, false);
}

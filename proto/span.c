#include "proto/span.h"

#include <glib.h>

char *quote_name(const char *name) {
    GString *quoted = g_string_new("`");
    for (const char *next = name; *next != '\0'; next++) {
        if (*next == '`')
            g_string_append_c(quoted, '`');
        g_string_append_c(quoted, *next);
    }
    g_string_append_c(quoted, '`');
    return g_string_free(quoted, false);
}

char *span_name(const char *database, const char *table) {
    g_autofree char *quoted_database = quote_name(database);
    g_autofree char *quoted_table = quote_name(table);
    return g_strconcat(quoted_database, ".", quoted_table, NULL);
}

char *span_fold(const char *span) {
    return g_utf8_validate(span, -1, NULL) ? g_utf8_strdown(span, -1) : g_ascii_strdown(span, -1);
}

/* Reads one quoted name and moves *text past it. NULL if there is none. */
static char *unquote_name(const char **text) {
    if (**text != '`')
        return NULL;
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *next = *text + 1; *next != '\0'; next++) {
        if (*next == '`' && *++next != '`') {
            *text = next;
            return g_string_free(g_steal_pointer(&name), false);
        }
        g_string_append_c(name, *next);
    }
    return NULL;
}

bool span_split(const char *span, char **database, char **table) {
    g_autofree char *first = unquote_name(&span);
    if (first == NULL || *span++ != '.')
        return false;
    g_autofree char *second = unquote_name(&span);
    if (second == NULL || *span != '\0')
        return false;
    *database = g_steal_pointer(&first);
    *table = g_steal_pointer(&second);
    return true;
}

char *span_database_prefix(const char *span) {
    const char *rest = span;
    g_autofree char *database = unquote_name(&rest);
    return database == NULL || *rest != '.' ? g_strdup("") : g_strndup(span, (size_t)(rest - span) + 1);
}

bool span_is_in(const char *span, const char *database) {
    g_autofree char *first = unquote_name(&span);
    return g_strcmp0(first, database) == 0;
}

bool database_is_internal(const char *database) {
    static const char *const internal[] = {"mysql",         "sys", "information_schema", "performance_schema",
                                           "ringfeed_meta", NULL};
    return g_strv_contains(internal, database);
}

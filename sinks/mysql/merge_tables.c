#include "sinks/mysql/merge_tables.h"

#include "proto/span.h"
#include "sinks/sink.h"

#define QUOTED_NAME "`(?:[^`]|``)+`"
#define MEMBER "(" QUOTED_NAME "\\.)?" QUOTED_NAME

/* SHOW CREATE TABLE qualifies a member only if it lies in another database. */
static void add_members(const char *list, const char *database, const char *span, GArray *keys) {
    g_autofree char *quoted_database = quote_name(database);
    g_autoptr(GRegex) member = g_regex_new(MEMBER, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(member, list, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 0);
        bool is_qualified = g_match_info_get_match_count(match) > 1;
        char *parent = is_qualified ? g_strdup(name) : g_strconcat(quoted_database, ".", name, NULL);
        ForeignKey key = {g_strdup(span), parent, true};
        g_array_append_val(keys, key);
    }
}

bool merge_table_add_members(Db *db, const char *database, const char *table, GArray *keys, GError **error) {
    g_autofree char *span = span_name(database, table);
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW CREATE TABLE %s", span);
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    g_autoptr(GRegex) clause = g_regex_new(" UNION=\\((?:" MEMBER ",?)+\\)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (row != NULL && g_regex_match(clause, row[1], 0, &match)) {
        g_autofree char *list = g_match_info_fetch(match, 0);
        add_members(list, database, span, keys);
    }
    return true;
}

#include "appliance/collector/rivals.h"

#include "appliance/rules/row_rules.h"
#include "appliance/rules/table_rules.h"
#include "appliance/sources/mysql/server.h"
#include "proto/span.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/client/sql_text.h"

enum {
    KEYS_AT_ONCE = 200,
    ERROR_NO_COLUMN = 1054,
    ERROR_TABLE_DENIED = 1142,
};

typedef struct {
    const Pb__Source *source;
    const SinkTable *table;
    bool is_own_source;
    const GArray *keys;
    Rival *rival;
    const RowRules *row_rules;
    Db *db;
} Inquiry;

char *rivals_name(const char *source_id, const char *span) {
    return source_id[0] == '\0' ? g_strdup(span) : g_strdup_printf("%s on source %s", span, source_id);
}

/* The shard's rows as the sink gets them. */
static char *rows_of(const Inquiry *inquiry, const char *span) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    span_split(span, &database, &table);
    g_autoptr(GArray) added = row_rules_extracted(inquiry->row_rules, database, table);
    if (added->len == 0)
        return g_strdup(span);
    GString *rows = g_string_new("(SELECT s.*");
    for (guint i = 0; i < added->len; i++) {
        const Extracted *extracted = &g_array_index(added, Extracted, i);
        g_autofree char *value = sql_literal(extracted->value);
        g_autofree char *name = quote_name(extracted->column);
        g_string_append_printf(rows, ", %s AS %s", value, name);
    }
    g_string_append_printf(rows, " FROM %s s) t", span);
    return g_string_free(rows, false);
}

/* A shard that is gone, or lacks a key's column so far, does not have that key. */
static bool is_plain_no(Db *db) {
    unsigned number = db_errno(db);
    return number == DB_ERROR_NO_TABLE || number == DB_ERROR_NO_DATABASE || number == ERROR_NO_COLUMN;
}

static bool ask_for_keys(const Inquiry *inquiry, const char *rows, guint first, guint end, GError **error) {
    g_auto(Buffer) choices = {0};
    g_auto(Buffer) any = {0};
    for (guint i = first; i < end; i++) {
        const char *condition = g_array_index(inquiry->keys, KeyValue, i).condition;
        buffer_printf(&choices, " WHEN %s THEN %u", condition, i);
        buffer_printf(&any, "%s%s", i == first ? "" : " OR ", condition);
    }
    g_autofree char *found = db_value(inquiry->db, error, "SELECT CASE%s END FROM %s WHERE %s LIMIT 1",
                                      buffer_text(&choices), rows, buffer_text(&any));
    if (found != NULL && found[0] != '\0' && db_number(found) < end)
        inquiry->rival->key = &g_array_index(inquiry->keys, KeyValue, db_number(found));
    if (found != NULL || !is_plain_no(inquiry->db))
        return found != NULL;
    g_clear_error(error);
    bool may_have_other_columns = db_errno(inquiry->db) == ERROR_NO_COLUMN && end - first > 1;
    for (guint i = first; may_have_other_columns && i < end && inquiry->rival->key == NULL; i++) {
        if (!ask_for_keys(inquiry, rows, i, i + 1, error))
            return false;
    }
    return true;
}

static bool ask_shard(const Inquiry *inquiry, const char *span, GError **error) {
    g_autofree char *rows = rows_of(inquiry, span);
    guint count = inquiry->keys->len;
    for (guint first = 0; first < count && inquiry->rival->key == NULL; first += KEYS_AT_ONCE) {
        if (!ask_for_keys(inquiry, rows, first, MIN(first + KEYS_AT_ONCE, count), error))
            return false;
    }
    if (inquiry->rival->key != NULL)
        inquiry->rival->shard = rivals_name(inquiry->source->id, span);
    return true;
}

/* An account sees no table that it has no right on, so seeing no shard proves little. */
static bool check_may_read(Db *db, GError **error) {
    g_autoptr(DbRows) grants = db_query(db, error, "SHOW GRANTS");
    if (grants == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(grants)) != NULL;) {
        if (g_str_has_prefix(row[0], "GRANT SELECT") || g_str_has_prefix(row[0], "GRANT ALL"))
            return true;
    }
    return fail(error,
                "the user %s may not read the tables of %s\nhint: Grant it SELECT on the shards there, then "
                "start again.",
                db->address->user, db->address->label);
}

static bool ask_shards(const Inquiry *inquiry, const TableRules *rules, GError **error) {
    g_autoptr(DbRows) tables = db_query(
        inquiry->db, error,
        "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type <> 'VIEW' AND "
        "table_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys') ORDER BY 1, 2");
    if (tables == NULL)
        return false;
    bool sees_shard = false;
    for (MYSQL_ROW row = NULL; inquiry->rival->shard == NULL && (row = mysql_fetch_row(tables)) != NULL;) {
        g_autofree char *span = span_name(row[0], row[1]);
        g_autofree char *target =
            table_rules_want_span(rules, span) ? table_rules_route_span(rules, span) : NULL;
        if (g_strcmp0(target, inquiry->table->target) != 0)
            continue;
        sees_shard = true;
        bool is_itself = inquiry->is_own_source && g_str_equal(span, inquiry->table->span);
        if (!is_itself && !ask_shard(inquiry, span, error))
            return false;
    }
    return sees_shard || check_may_read(inquiry->db, error);
}

static Db *connect_to(const Pb__Source *source, GError **error) {
    g_autoptr(DbAddress) address = server_address_parse(source->uri, error);
    g_autoptr(Db) db = address == NULL ? NULL : db_connect(address, error);
    return db != NULL && db_runf(db, error, "SET lock_wait_timeout = 1") ? g_steal_pointer(&db) : NULL;
}

static bool ask_source(Inquiry inquiry, GError **error) {
    g_autoptr(TableRules) rules = table_rules_new(inquiry.source->config, error);
    g_autoptr(RowRules) row_rules = rules == NULL ? NULL : row_rules_new(inquiry.source->config, error);
    if (row_rules == NULL)
        return false;
    row_rules_name_source(row_rules, inquiry.source->id);
    inquiry.row_rules = row_rules;
    g_autoptr(Db) db = connect_to(inquiry.source, error);
    inquiry.db = db;
    return db != NULL && ask_shards(&inquiry, rules, error);
}

bool rivals_find(const Pb__Changefeed *definition, const SinkTable *table, const GArray *keys, Rival *rival,
                 GError **error) {
    Pb__Source only = PB__SOURCE__INIT;
    only.uri = definition->source_uri;
    only.config = definition->config;
    const Pb__Leg *leg = definition->leg;
    g_autoptr(GError) failure = NULL;
    for (size_t i = 0; rival->shard == NULL && i < (leg == NULL ? 1 : leg->n_sources); i++) {
        Inquiry inquiry = {
            .source = leg == NULL ? &only : leg->sources[i], .table = table, .keys = keys, .rival = rival};
        inquiry.is_own_source = leg == NULL || g_str_equal(inquiry.source->id, leg->source_id);
        g_autoptr(GError) refusal = NULL;
        if (!ask_source(inquiry, &refusal) && failure == NULL)
            failure = g_steal_pointer(&refusal);
    }
    if (failure == NULL || rival->shard != NULL)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* The catalog hides a table that the account has no right on, but a SELECT tells that from one that is
 * missing. */
static bool find_namesake(const Pb__Source *source, const char *target, GPtrArray *names, GError **error) {
    g_autoptr(TableRules) rules = table_rules_new(source->config, error);
    g_autofree char *span = rules == NULL ? NULL : table_rules_find_source(rules, target, NULL);
    if (span == NULL)
        return rules != NULL;
    g_autoptr(Db) db = connect_to(source, error);
    if (db == NULL)
        return false;
    g_autoptr(DbRows) rows = db_query(db, error, "SELECT 1 FROM %s LIMIT 0", span);
    if (rows != NULL) {
        Pb__ShardName name = PB__SHARD_NAME__INIT;
        name.source_id = source->id;
        name.span = span;
        g_ptr_array_add(names, message_copy(&name));
        return true;
    }
    bool is_denied = db_errno(db) == ERROR_TABLE_DENIED || db_errno(db) == DB_ERROR_DATABASE_DENIED;
    if (!is_denied && !is_plain_no(db))
        return false;
    g_clear_error(error);
    return !is_denied ||
           fail(error,
                "the account of source %s may not see whether that has %s\n"
                "hint: Grant it SELECT on that database, even if it has none of the name, then start again.",
                source->id, span);
}

bool rivals_find_namesakes(const Pb__Changefeed *definition, const char *target, GPtrArray *names,
                           GError **error) {
    const Pb__Leg *leg = definition->leg;
    for (size_t i = 0; i < leg->n_sources; i++) {
        if (!g_str_equal(leg->sources[i]->id, leg->source_id) &&
            !find_namesake(leg->sources[i], target, names, error))
            return false;
    }
    return true;
}

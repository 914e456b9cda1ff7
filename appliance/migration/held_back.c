#include "appliance/migration/held_back.h"

#include "appliance/migration/table_list.h"
#include "appliance/sources/mysql/copy/sql_mode.h"
#include "appliance/sources/mysql/sql_lexer.h"
#include "proto/span.h"
#include "sinks/mysql/client/collations.h"
#include "sinks/mysql/client/sql_text.h"

/* Both select a database, a name, a firing, a body's digest, a definer, whether it is an enabled event, and a
 * table. */
#define TRIGGERS                                                                                             \
    "SELECT trigger_schema, trigger_name, CONCAT_WS(' ', action_timing, event_manipulation), "               \
    "SHA2(action_statement, 256), definer, 0, event_object_table FROM information_schema.triggers WHERE "    \
    "event_object_schema " IS_REPLICATED                                                                     \
    " ORDER BY 3, HEX(event_object_schema), HEX(event_object_table), action_order"
#define EVENTS                                                                                               \
    "SELECT event_schema, event_name, '', SHA2(event_definition, 256), definer, status = 'ENABLED', NULL "   \
    "FROM "                                                                                                  \
    "information_schema.events WHERE event_schema " IS_REPLICATED " ORDER BY 1, 2"

enum {
    COLLATION_UTF8MB4 = 45
};

static void object_free(void *data) {
    HeldObject *object = data;
    g_free(object->database);
    g_free(object->name);
    g_free(object->span);
    g_free(object->target_database);
    g_free(object->target_span);
    g_free(object->firing);
    g_free(object->body_digest);
    g_free(object->definer);
    g_free(object);
}

/* `table` is a trigger's, and NULL for an event. */
static void place_object(HeldObject *object, const TableRules *rules, const char *table, const char *when) {
    if (table == NULL) {
        object->target_database =
            rules == NULL ? g_strdup(object->database) : table_rules_route_database(rules, object->database);
        object->firing = g_strdup("");
    } else {
        g_autofree char *span = span_name(object->database, table);
        g_autofree char *target = rules == NULL ? g_strdup(span) : table_rules_route_span(rules, span);
        g_autofree char *target_table = NULL;
        span_split(target, &object->target_database, &target_table);
        object->firing = g_strconcat(when, " ", target, NULL);
    }
    object->target_span = span_name(object->target_database, object->name);
}

static bool is_wanted(const TableRules *rules, const char *database, const char *table) {
    return rules == NULL || (table == NULL ? table_rules_want_whole_database(rules, database)
                                           : table_rules_want_table(rules, database, table));
}

static bool add_objects(Db *db, const TableRules *rules, const char *keyword, const char *sql,
                        GPtrArray *objects, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, "%s", sql);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (!is_wanted(rules, row[0], row[6]))
            continue;
        HeldObject *object = g_new(HeldObject, 1);
        *object = (HeldObject){
            .keyword = keyword,
            .database = g_strdup(row[0]),
            .name = g_strdup(row[1]),
            .span = span_name(row[0], row[1]),
            .body_digest = g_strdup(row[3]),
            .definer = g_strdup(row[4]),
            .is_enabled_event = db_number(row[5]) != 0,
        };
        place_object(object, rules, row[6], row[2]);
        g_ptr_array_add(objects, object);
    }
    return true;
}

GPtrArray *held_back_list(Db *db, const TableRules *rules, GError **error) {
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func(object_free);
    if (!add_objects(db, rules, "TRIGGER", TRIGGERS, objects, error) ||
        !add_objects(db, rules, "EVENT", EVENTS, objects, error))
        return NULL;
    return g_steal_pointer(&objects);
}

static ScanContext head_context(const Pb__Ddl *ddl) {
    return (ScanContext){.database = "",
                         .charset = charset_of_collation(COLLATION_UTF8MB4),
                         .sql_mode = ddl->sql_mode,
                         .is_mariadb = ddl->from_mariadb};
}

/* SHOW CREATE always spells out an event's status. */
static Slice disable_event(const Pb__Ddl *ddl, Slice shown, Buffer *out) {
    ScanContext context = head_context(ddl);
    SqlLexer lexer = sql_lexer_start(shown, &context);
    Token status = sql_lexer_skip_past(&lexer, "ENABLE DO");
    if (!token_is(status, "ENABLE"))
        return shown;
    buffer_add_slice(out, slice_of(shown.data, (size_t)(status.text.data - shown.data)));
    buffer_add_text(out, "DISABLE");
    buffer_add_slice(out, lexer.rest);
    return buffer_slice(out);
}

/* SHOW CREATE gives the body in the character set of the client that created the object, but what comes
 * before it in UTF-8. Only MariaDB keeps the whole of a trigger's statement as it came. */
static bool add_text(Db *source, const Pb__Ddl *ddl, Slice shown, Buffer *out, GError **error) {
    const Charset *charset = charset_of_collation(ddl->client_collation);
    bool is_event = ddl->kind == PB__DDL__KIND__EVENT;
    if (charset == NULL || g_str_has_prefix(charset_name(charset), "utf8") ||
        (source->is_mariadb && !is_event)) {
        buffer_add_slice(out, shown);
        return true;
    }
    ScanContext context = head_context(ddl);
    SqlLexer lexer = sql_lexer_start(shown, &context);
    sql_lexer_skip_past(&lexer, is_event ? "DO" : "ROW");
    g_auto(Buffer) head = {0};
    sql_add_string(&head, slice_of(shown.data, shown.size - lexer.rest.size));
    g_autofree char *converted = db_value(source, error, "SELECT CONVERT(_utf8mb4%s USING %s)",
                                          buffer_text(&head), charset_name(charset));
    if (converted == NULL)
        return false;
    buffer_add_text(out, converted);
    buffer_add_slice(out, lexer.rest);
    return true;
}

/* `names` are the client's character set and the connection's collation. */
static bool read_collations(Db *source, char *const names[static 2], Pb__Ddl *ddl, GError **error) {
    g_autoptr(Collations) collations = collations_read(source, error);
    return collations != NULL && collations_find(collations, names[0], &ddl->client_collation, error) &&
           collations_find(collations, names[1], &ddl->connection_collation, error);
}

/* The source's own zone: its name, and its offset now. */
static DbRows *query_system_zone(Db *source, GError **error) {
    return db_query(source, error,
                    "SELECT @@system_time_zone, CONCAT(IF(shift < 0, '-', '+'), "
                    "LEFT(SEC_TO_TIME(ABS(shift)), 5)) FROM (SELECT "
                    "TIMESTAMPDIFF(SECOND, NOW(), CONVERT_TZ(NOW(), '+00:00', 'SYSTEM')) AS shift) AS zone");
}

Pb__Ddl *held_back_definition(Db *source, const HeldObject *object, bool disables, GError **error) {
    g_autoptr(DbRows) rows = db_query(source, error, "SHOW CREATE %s %s", object->keyword, object->span);
    g_autoptr(DbRows) zone_rows = rows == NULL ? NULL : query_system_zone(source, error);
    if (zone_rows == NULL)
        return NULL;
    MYSQL_ROW row = mysql_fetch_row(rows);
    MYSQL_ROW zone = mysql_fetch_row(zone_rows);
    bool is_event = g_str_equal(object->keyword, "EVENT");
    size_t text_field = is_event ? 3 : 2; /* An event's time zone comes before it. */
    Pb__Ddl ddl = PB__DDL__INIT;
    ddl.kind = is_event ? PB__DDL__KIND__EVENT : PB__DDL__KIND__TRIGGER;
    ddl.from_mariadb = source->is_mariadb;
    ddl.database = object->target_database;
    ddl.time_zone = is_event ? row[2] : "";
    ddl.system_time_zone = zone[0];
    ddl.system_time_offset = zone[1];
    g_auto(Buffer) text = {0};
    if (!sql_mode_parse(row[1], &ddl.sql_mode, error) ||
        !read_collations(source, row + text_field + 1, &ddl, error))
        return NULL;
    g_auto(Buffer) disabled = {0};
    Slice shown = slice_of(row[text_field], mysql_fetch_lengths(rows)[text_field]);
    if (!add_text(source, &ddl, disables ? disable_event(&ddl, shown, &disabled) : shown, &text, error))
        return NULL;
    ddl.text = field_of_slice(buffer_slice(&text));
    return message_copy(&ddl);
}

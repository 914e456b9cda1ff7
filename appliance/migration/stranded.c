#include "appliance/migration/stranded.h"

#include "appliance/migration/table_list.h"
#include "appliance/sources/mysql/sql_lexer.h"
#include "proto/span.h"

typedef struct {
    const TableRules *rules;
    GHashTable *tables; /* The source's, from the folded span to the span. */
    GHashTable *routines;
} Names;

static GHashTable *by_folded_span(const GPtrArray *spans) {
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < spans->len; i++)
        g_hash_table_insert(table, span_fold(spans->pdata[i]), g_strdup(spans->pdata[i]));
    return table;
}

/* NULL if the changefeed leaves it out, and "" if the source has nothing of that name. */
static char *place_on_target(const Names *names, const char *database, const char *name) {
    g_autofree char *written = span_name(database, name);
    g_autofree char *folded = span_fold(written);
    const char *table = g_hash_table_lookup(names->tables, folded);
    if (table != NULL)
        return table_rules_want_span(names->rules, table) ? table_rules_route_span(names->rules, table)
                                                          : NULL;
    if (!g_hash_table_contains(names->routines, folded))
        return g_strdup("");
    g_autofree char *target_database = table_rules_route_database(names->rules, database);
    return table_rules_want_whole_database(names->rules, database) ? span_name(target_database, name) : NULL;
}

/* `qualifier` may be NULL. A column that is called like a table is taken for that table, to be safe. */
static bool leads_astray(const Names *names, const HeldObject *object, const char *qualifier,
                         const char *name) {
    g_autofree char *place = place_on_target(names, qualifier == NULL ? object->database : qualifier, name);
    if (place == NULL || place[0] == '\0')
        return place == NULL;
    g_autofree char *reached = span_name(qualifier == NULL ? object->target_database : qualifier, name);
    return g_ascii_strcasecmp(place, reached) != 0;
}

static bool names_stray(const Names *names, const HeldObject *object, const Pb__Ddl *ddl) {
    const Charset *charset = charset_of_collation(ddl->client_collation);
    ScanContext context = {.charset = charset == NULL ? charset_of_collation(COLLATION_BINARY) : charset,
                           .sql_mode = ddl->sql_mode,
                           .server_version = UINT32_MAX,
                           .is_mariadb = ddl->from_mariadb};
    SqlLexer lexer = sql_lexer_start(slice_of_field(ddl->text), &context);
    for (Token token = sql_lexer_next(&lexer); token.kind != TOKEN_END; token = sql_lexer_next(&lexer)) {
        g_autofree char *first = sql_lexer_decode_name(&lexer, token);
        if (first == NULL)
            continue;
        g_autofree char *second = sql_lexer_accept_symbol(&lexer, '.')
                                      ? sql_lexer_decode_name(&lexer, sql_lexer_next(&lexer))
                                      : NULL;
        bool names_itself =
            second != NULL && g_str_equal(first, object->database) && g_str_equal(second, object->name);
        if (names_itself && !g_str_equal(object->database, object->target_database))
            return true;
        if (second == NULL ? leads_astray(names, object, NULL, first)
                           : leads_astray(names, object, first, second))
            return true;
    }
    return false;
}

bool stranded_set_aside(Db *source, const TableRules *rules, GPtrArray *objects, GPtrArray *stranded,
                        GError **error) {
    g_autoptr(GPtrArray) table_list = table_list_names(source, error);
    g_autoptr(GPtrArray) routine_list =
        table_list == NULL
            ? NULL
            : table_list_query(source,
                               "SELECT routine_schema, routine_name FROM information_schema.routines WHERE "
                               "routine_schema " IS_REPLICATED,
                               error);
    if (routine_list == NULL)
        return false;
    g_autoptr(GHashTable) tables = by_folded_span(table_list);
    g_autoptr(GHashTable) routines = by_folded_span(routine_list);
    Names names = {rules, tables, routines};
    for (guint i = 0; i < objects->len;) {
        const HeldObject *object = objects->pdata[i];
        g_autoptr(Pb__Ddl) ddl = held_back_definition(source, object, false, error);
        if (ddl == NULL)
            return false;
        if (!names_stray(&names, object, ddl)) {
            i++;
            continue;
        }
        g_ptr_array_add(stranded, g_strdup(object->span));
        g_ptr_array_remove_index(objects, i);
    }
    return true;
}

#include "appliance/collector/emptying.h"

#include "appliance/collector/shard/shards.h"
#include "appliance/rules/ddl_text.h"
#include "proto/span.h"

struct Emptying {
    const Pb__Ddl *ddl;
    GPtrArray *tables; /* Under the sink's names. */
    char *database;    /* The sink's, if it is there for the source's alone; else NULL. */
};

Emptying *emptying_new(const Feed *feed, const Barrier *barrier) {
    const TableRules *rules = coverage_rules(feed->coverage);
    const char *source = barrier->plan->source->names[0]->database;
    Emptying *emptying = g_new(Emptying, 1);
    *emptying = (Emptying){.ddl = barrier->ddl, .tables = g_ptr_array_new_with_free_func(g_free)};
    if (table_rules_want_whole_database(rules, source) && !table_rules_share_database(rules, source) &&
        !feed_has_peers(feed))
        emptying->database = table_rules_route_database(rules, source);
    g_autoptr(GList) spans = g_hash_table_get_values(feed->spans);
    for (const GList *next = spans; next != NULL; next = next->next) {
        const Span *span = next->data;
        if (span_is_in(span->table.span, source) && span->progress.version > 0 && !span->table.is_shared &&
            position_before(span->since, barrier->position))
            g_ptr_array_add(emptying->tables, g_strdup(span->table.target));
    }
    return emptying;
}

void emptying_free(Emptying *emptying) {
    g_ptr_array_unref(emptying->tables);
    g_free(emptying->database);
    g_free(emptying);
}

/* The first of the sink's tables that is not among those to drop, or NULL. */
static const char *find_stranger(const Emptying *emptying, const GPtrArray *present) {
    g_autoptr(GHashTable) ours = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < emptying->tables->len; i++)
        g_hash_table_add(ours, emptying->tables->pdata[i]);
    for (guint i = 0; i < present->len; i++) {
        if (!g_hash_table_contains(ours, present->pdata[i]))
            return present->pdata[i];
    }
    return NULL;
}

static Pb__Ddl *drop_tables(const Emptying *emptying) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < emptying->tables->len; i++)
        g_string_append_printf(list, "%s%s", i == 0 ? "" : ", ", (const char *)emptying->tables->pdata[i]);
    return ddl_without_key_checks(ddl_in_session_printf(emptying->ddl, "DROP TABLE IF EXISTS %s", list->str));
}

bool emptying_plan(const Emptying *emptying, const SinkOps *sink, void *session, GPtrArray *statements,
                   GError **error) {
    if (emptying->tables->len > 0)
        g_ptr_array_add(statements, drop_tables(emptying));
    if (emptying->database == NULL || sink->list_tables == NULL)
        return true;
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
    if (!sink->list_tables(session, emptying->database, tables, error))
        return false;
    const char *stranger = find_stranger(emptying, tables);
    g_autofree char *quoted = quote_name(emptying->database);
    if (stranger == NULL)
        g_ptr_array_add(statements,
                        ddl_in_session_printf(emptying->ddl, "DROP DATABASE IF EXISTS %s", quoted));
    else
        g_message("the database %s stays on the target, because %s is not this changefeed's", quoted,
                  stranger);
    return true;
}

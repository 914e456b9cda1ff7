#include "appliance/collector/census.h"

#include "proto/span.h"

struct Census {
    GHashTable *newest_ts; /* By span. */
};

Census *census_new(void) {
    Census *census = g_new(Census, 1);
    census->newest_ts = g_hash_table_new(g_str_hash, g_str_equal);
    return census;
}

void census_free(Census *census) {
    g_hash_table_unref(census->newest_ts);
    g_free(census);
}

void census_add(Census *census, const char *span, uint64_t ts) {
    uint64_t known_ts = GPOINTER_TO_SIZE(g_hash_table_lookup(census->newest_ts, span));
    g_hash_table_insert(census->newest_ts, (char *)span, GSIZE_TO_POINTER(MAX(ts, known_ts)));
}

void census_remove(Census *census, const char *span) {
    g_hash_table_remove(census->newest_ts, span);
}

unsigned census_count(const Census *census) {
    return g_hash_table_size(census->newest_ts);
}

/* One with rows after the DDL has been made again. */
static void add_unless_reborn(const Census *census, const char *name, uint64_t ts, GHashTable *spans) {
    void *span = NULL;
    void *newest_ts = NULL;
    if (g_hash_table_lookup_extended(census->newest_ts, name, &span, &newest_ts) &&
        GPOINTER_TO_SIZE(newest_ts) < ts)
        g_hash_table_add(spans, span);
}

static void find_in_database(const Census *census, const char *database, uint64_t ts, GHashTable *spans) {
    g_autofree char *quoted = quote_name(database);
    g_autofree char *prefix = g_strconcat(quoted, ".", NULL);
    GHashTableIter all;
    void *span = NULL;
    g_hash_table_iter_init(&all, census->newest_ts);
    while (g_hash_table_iter_next(&all, &span, NULL)) {
        if (g_str_has_prefix(span, prefix))
            add_unless_reborn(census, span, ts, spans);
    }
}

static bool is_taken_away(const Pb__Ddl *ddl, size_t name) {
    bool is_renamed = name + 1 < ddl->n_names && ddl->names[name + 1]->role == PB__DDL_NAME__ROLE__NEW;
    return is_renamed || ddl->kind == PB__DDL__KIND__DROP_TABLE;
}

void census_find_removed(const Census *census, const Pb__Ddl *ddl, uint64_t ts, GHashTable *spans) {
    for (size_t i = 0; i < ddl->n_names; i++) {
        if (ddl->kind == PB__DDL__KIND__DROP_DATABASE) {
            find_in_database(census, ddl->names[i]->database, ts, spans);
        } else if (is_taken_away(ddl, i)) {
            g_autofree char *name = span_name(ddl->names[i]->database, ddl->names[i]->table);
            add_unless_reborn(census, name, ts, spans);
        }
    }
}

void census_pass(Census *census, const Pb__Ddl *ddl, uint64_t ts) {
    g_autoptr(GHashTable) removed = g_hash_table_new(NULL, NULL);
    census_find_removed(census, ddl, ts, removed);
    GHashTableIter all;
    void *span = NULL;
    g_hash_table_iter_init(&all, removed);
    while (g_hash_table_iter_next(&all, &span, NULL))
        census_remove(census, span);
}

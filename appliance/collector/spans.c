#include "appliance/collector/spans.h"

#include "appliance/collector/online_change.h"
#include "appliance/collector/shard/shards.h"
#include "proto/span.h"

enum {
    UNWANTED_MAX = 100000
};

void span_free(void *data) {
    Span *span = data;
    if (span->table.cache != NULL)
        span->table.free_cache(span->table.cache);
    g_clear_pointer(&span->row_filters, g_hash_table_unref);
    g_bytes_unref(span->progress.cursor);
    g_bytes_unref(span->committed.cursor);
    g_free(span->table.span);
    g_free(span->table.target);
    g_free(span->folded);
    g_free(span);
}

void spans_init(Feed *feed) {
    if (feed->definition->leg != NULL)
        row_rules_name_source(feed->row_rules, feed->definition->leg->source_id);
    feed->spans = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, span_free);
    feed->spans_by_folded =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    feed->spans_by_database =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    feed->unwanted_spans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void spans_clear(Feed *feed) {
    g_queue_clear_full(&feed->dropped, g_free);
    g_hash_table_unref(feed->unwanted_spans);
    g_hash_table_unref(feed->spans_by_database);
    g_hash_table_unref(feed->spans_by_folded);
    g_hash_table_unref(feed->spans);
}

bool feed_wants_span(Feed *feed, const char *name) {
    if (g_hash_table_contains(feed->spans, name))
        return true;
    if (g_hash_table_contains(feed->unwanted_spans, name))
        return false;
    if (table_rules_want_span(coverage_rules(feed->coverage), name))
        return true;
    if (g_hash_table_size(feed->unwanted_spans) >= UNWANTED_MAX)
        g_hash_table_remove_all(feed->unwanted_spans);
    g_hash_table_add(feed->unwanted_spans, g_strdup(name));
    return false;
}

Span *feed_find_target(const Feed *feed, const char *target) {
    g_autofree char *folded = span_fold(target);
    const GPtrArray *namesakes = g_hash_table_lookup(feed->spans_by_folded, folded);
    for (guint i = 0; namesakes != NULL && i < namesakes->len; i++) {
        Span *span = namesakes->pdata[i];
        if (g_str_equal(span->table.target, target))
            return span;
    }
    return NULL;
}

char *feed_source_of(const Feed *feed, const char *target, const char *neighbour) {
    const Span *span = feed_find_target(feed, target);
    if (span != NULL)
        return g_strdup(span->table.span);
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (neighbour != NULL)
        span_split(neighbour, &database, &table);
    return table_rules_find_source(coverage_rules(feed->coverage), target, database);
}

bool fail_shared_target(const char *first, const char *second, const char *target, GError **error) {
    return fail(error,
                "both %s and %s would go to %s, which the routes do not ask for\n"
                "hint: Set shard-mode to merge them. Otherwise change the route's target, or leave one out.",
                first, second, target);
}

bool feed_may_share(const Feed *feed, const char *target) {
    const Pb__Leg *leg = feed->definition->leg;
    return (leg != NULL && leg->n_source_ids > 1) ||
           table_rules_merge_into(coverage_rules(feed->coverage), target);
}

bool feed_check_target(const Feed *feed, const char *name, GError **error) {
    const TableRules *rules = coverage_rules(feed->coverage);
    if (!table_rules_have_routes(rules))
        return true;
    g_autofree char *target = table_rules_route_span(rules, name);
    const Span *rival = feed_find_target(feed, target);
    return rival == NULL || g_str_equal(rival->table.span, name) || feed_may_share(feed, target) ||
           fail_shared_target(rival->table.span, name, target, error);
}

static void learn_filters(const Feed *feed, Span *span) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (!span_split(span->table.span, &database, &table))
        return;
    unsigned effects = row_rules_effects(feed->row_rules, database, table);
    span->has_row_rules = effects != 0;
    /* Most tasks for shards ignore TRUNCATE and DROP. Overwriting there would hide keys that two shards use.
     */
    bool may_keep_rows = ddl_rules_may_keep_rows(feed->ddl_rules, database, table) &&
                         !feed_may_share(feed, span->table.target);
    span->is_inexact = (effects & (ROWS_DROP_CHANGES | ROWS_DROP_TRANSACTIONS)) != 0 || may_keep_rows;
    span->table.overwrites = span->is_inexact;
}

static void file_span(Feed *feed, Span *span) {
    g_hash_table_insert(feed->spans, span->table.span, span);
    GPtrArray *namesakes = g_hash_table_lookup(feed->spans_by_folded, span->folded);
    if (namesakes == NULL) {
        namesakes = g_ptr_array_new();
        g_hash_table_insert(feed->spans_by_folded, g_strdup(span->folded), namesakes);
    }
    g_ptr_array_add(namesakes, span);
    g_autofree char *database = span_database_prefix(span->folded);
    GHashTable *neighbours = g_hash_table_lookup(feed->spans_by_database, database);
    if (neighbours == NULL) {
        neighbours = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(feed->spans_by_database, g_steal_pointer(&database), neighbours);
    }
    g_hash_table_add(neighbours, span);
}

Span *feed_span(Feed *feed, const char *name) {
    Span *span = g_hash_table_lookup(feed->spans, name);
    if (span != NULL)
        return span;
    GError *error = NULL;
    if (!feed_check_target(feed, name, &error))
        feed_end(feed, error);
    span = g_new0(Span, 1);
    span->table.span = g_strdup(name);
    span->table.target = table_rules_route_span(coverage_rules(feed->coverage), name);
    span->table.is_shared = shards_share(feed, span->table.target);
    span->folded = span_fold(span->table.target);
    span->since = coverage_of_span(feed->coverage, name);
    span->progress.position = span->since;
    span->committed.position = span->since;
    span->copy_link.data = span;
    span->may_be_helper = online_change_knows(feed, name);
    learn_filters(feed, span);
    file_span(feed, span);
    return span;
}

Span *feed_span_at(Feed *feed, const char *name, Position position) {
    return position_before(coverage_of_span(feed->coverage, name), position) ? feed_span(feed, name) : NULL;
}

bool span_is_dropped(const Span *span) {
    return span->newest_ts < span->dropped_ts;
}

void span_forget_definition(Span *span) {
    if (span->table.cache != NULL)
        span->table.free_cache(g_steal_pointer(&span->table.cache));
    g_clear_pointer(&span->row_filters, g_hash_table_unref);
}

void spans_remove(Feed *feed, Span *span) {
    census_remove(feed->census, span->table.span);
    g_autofree char *database = span_database_prefix(span->folded);
    GHashTable *neighbours = g_hash_table_lookup(feed->spans_by_database, database);
    g_hash_table_remove(neighbours, span);
    if (g_hash_table_size(neighbours) == 0)
        g_hash_table_remove(feed->spans_by_database, database);
    GPtrArray *namesakes = g_hash_table_lookup(feed->spans_by_folded, span->folded);
    g_ptr_array_remove(namesakes, span);
    if (namesakes->len == 0)
        g_hash_table_remove(feed->spans_by_folded, span->folded);
    g_hash_table_remove(feed->spans, span->table.span);
}

bool moves_have(const GArray *moves, const Span *span) {
    for (guint i = 0; i < moves->len; i++) {
        if (g_array_index(moves, ProgressMove, i).table == &span->table)
            return true;
    }
    return false;
}

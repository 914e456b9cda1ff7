/* What in the stream spoils a copy that is under way. */
#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/window.h"
#include "proto/span.h"

static bool is_key_column(const Pb__Table *table, size_t index) {
    for (size_t i = 0; i < table->n_primary_key; i++) {
        if (table->primary_key[i] == index)
            return true;
    }
    return false;
}

/* Only a partial image that changes the key can: a full one brings the whole row along. */
bool copy_may_miss_row(const Row *row, Slice definition) {
    if (row->header.kind != ROW_UPDATE || !(row->header.flags & ROW_PARTIAL))
        return false;
    g_autoptr(Pb__Table) table = pb__table__unpack(NULL, definition.size, definition.data);
    Slice before = row->before;
    Slice after = row->after;
    Cell old;
    Cell new;
    for (size_t i = 0; table != NULL && cell_next(&before, &old) && cell_next(&after, &new); i++) {
        if (new.kind != CELL_ABSENT && is_key_column(table, i) && !slice_equal(old.whole, new.whole))
            return true;
    }
    return false;
}

/* A table that is added after `position` has no copy yet that could be spoilt. */
static bool is_being_copied(const Feed *feed, const char *table, Position position) {
    const GPtrArray *namesakes = g_hash_table_lookup(feed->spans_by_folded, table);
    for (guint i = 0; namesakes != NULL && i < namesakes->len; i++) {
        const Span *span = namesakes->pdata[i];
        if (span->progress.copy != COPY_DONE && position_before(span->since, position))
            return true;
    }
    return false;
}

static void start_over(Feed *feed, const char *name, DdlWork *work) {
    Span *span = name == NULL ? NULL : feed_span_at(feed, name, work->position);
    if (span == NULL || moves_have(work->moves, span))
        return;
    span_attach(feed, span, position_end_of(feed->resolved_ts));
    ProgressMove *move = moves_add(work->moves, span);
    move->to.copy = COPY_FRESH;
    move->clears = true;
    g_clear_pointer(&move->to.cursor, g_bytes_unref);
}

/* A copy is known by its table's name, which a DDL can pass to other rows. */
static bool changes_copied_table(const Feed *feed, const Barrier *barrier) {
    const Pb__Ddl *ddl = barrier->plan->source;
    for (size_t i = 0; i < ddl->n_names; i++) {
        g_autofree char *name = span_name(ddl->names[i]->database, ddl->names[i]->table);
        g_autofree char *target = table_rules_route_span(coverage_rules(feed->coverage), name);
        g_autofree char *table = span_fold(target);
        if (ddl->names[i]->role != PB__DDL_NAME__ROLE__MENTIONED &&
            is_being_copied(feed, table, barrier->position))
            return true;
    }
    return false;
}

static void start_over_joined(Feed *feed, const GPtrArray *tables, bool may_gain_cascade, DdlWork *work) {
    for (guint i = 0; i < tables->len; i++) {
        const Component *component = topology_component(feed->topology, tables->pdata[i]);
        if (component == NULL || !(component->cascades || may_gain_cascade))
            continue;
        const GPtrArray *spellings = topology_spellings(feed->topology, tables->pdata[i]);
        for (guint n = 0; n < spellings->len; n++) {
            g_autofree char *name = feed_source_of(feed, spellings->pdata[n], NULL);
            start_over(feed, name, work);
        }
    }
}

void copy_meet_ddl(Feed *feed, const Barrier *barrier, const GPtrArray *tables, DdlWork *work) {
    const Pb__Ddl *ddl = barrier->plan->source;
    for (guint i = 0; i < tables->len; i++) {
        Dispatcher *dispatcher = group_of(feed, tables->pdata[i]);
        work->meets_copy |= is_being_copied(feed, tables->pdata[i], barrier->position);
        if (dispatcher != NULL)
            copy_cancel(dispatcher);
    }
    bool is_for_tables = ddl->kind >= PB__DDL__KIND__CREATE_TABLE && ddl->kind <= PB__DDL__KIND__RENAME_TABLE;
    if (!work->meets_copy || barrier->is_planned || !is_for_tables ||
        !(ddl->has_references || changes_copied_table(feed, barrier)))
        return;
    for (size_t i = 0; i < ddl->n_names; i++) {
        g_autofree char *span = span_name(ddl->names[i]->database, ddl->names[i]->table);
        if (ddl->names[i]->role != PB__DDL_NAME__ROLE__MENTIONED || ddl->has_references)
            start_over(feed, span, work);
    }
    start_over_joined(feed, tables, ddl->has_references, work);
}

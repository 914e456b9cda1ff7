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

/* Only a partial image that changes the key can: a full one brings the whole row along. Nameless rows do not
 * tell their key, so until this run has read a range, any column of the old image may be in it. */
bool copy_may_miss_row(const Feed *feed, const Span *span, const Row *row, Slice definition) {
    if (row->header.kind != ROW_UPDATE || !(row->header.flags & ROW_PARTIAL))
        return false;
    g_autoptr(Pb__Table) logged = pb__table__unpack(NULL, definition.size, definition.data);
    const Pb__Table *table =
        logged != NULL && !logged->lacks_names ? logged : g_hash_table_lookup(feed->copying, span);
    Slice before = row->before;
    Slice after = row->after;
    Cell old;
    Cell new;
    for (size_t i = 0; cell_next(&before, &old) && cell_next(&after, &new); i++) {
        bool is_in_key = table != NULL ? is_key_column(table, i) : old.kind != CELL_ABSENT;
        if (new.kind != CELL_ABSENT && is_in_key && !slice_equal(old.whole, new.whole))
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

static void add_new_start(Feed *feed, Span *span, GArray *moves) {
    span_attach(feed, span, position_end_of(feed->resolved_ts));
    ProgressMove *move = moves_add(moves, span);
    move->to.copy = COPY_FRESH;
    move->clears = true;
    g_clear_pointer(&move->to.cursor, g_bytes_unref);
}

/* Once a shard's rows have begun to reach the shared table, they cannot be taken back. */
static bool is_in_stage(const Span *span) {
    return span->progress.copy == COPY_FRESH || span->progress.copy == COPY_RANGES;
}

static void start_over(Feed *feed, const char *name, DdlWork *work) {
    Span *span = name == NULL ? NULL : feed_span_at(feed, name, work->position);
    if (span != NULL && !moves_have(work->moves, span) && (!span->table.is_shared || is_in_stage(span)))
        add_new_start(feed, span, work->moves);
}

/* The heir's move comes with the shard's, which then ends as the copy of a table that is gone. */
void copy_meet_shard_ddl(Feed *feed, Span *span, Span *heir, Position position, GArray *moves) {
    if (!is_in_stage(span) || !position_before(span->progress.position, position))
        return;
    if (span->dispatcher != NULL)
        copy_cancel(span->dispatcher);
    if (!moves_have(moves, span))
        add_new_start(feed, span, moves);
    if (heir != NULL && !moves_have(moves, heir))
        add_new_start(feed, heir, moves);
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

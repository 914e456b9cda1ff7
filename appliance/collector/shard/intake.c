/* Takes what concerns shards out of the barriers. */
#include "appliance/collector/ddl.h"
#include "appliance/collector/ddl_job.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/shard/state.h"
#include "appliance/collector/shard/statement.h"
#include "appliance/rules/ddl_route.h"
#include "appliance/rules/ddl_text.h"
#include "proto/span.h"

static bool drops_database(const Pb__Ddl *ddl) {
    return ddl->kind == PB__DDL__KIND__DROP_DATABASE ||
           (ddl->kind == PB__DDL__KIND__CREATE_DATABASE && ddl_starts_with(ddl, "REPLACE"));
}

void shards_fit_plan(const Feed *feed, DdlPlan *plan) {
    if (!feed_has_peers(feed) || !plan->runs_routed || plan->empties_database ||
        !drops_database(plan->source))
        return;
    plan->runs_routed = false;
    plan->empties_database = true;
    plan->holds_all = true;
    g_autofree char *database = quote_name(plan->routed->names[0]->database);
    if (plan->source->kind == PB__DDL__KIND__CREATE_DATABASE)
        g_ptr_array_add(plan->steps,
                        ddl_in_session_printf(plan->routed, "CREATE DATABASE IF NOT EXISTS %s", database));
}

bool shards_need_done_ddl(const Feed *feed, const Pb__Ddl *ddl) {
    return feed->shards != NULL && (ddl->kind == PB__DDL__KIND__DROP_TABLE || drops_database(ddl));
}

/* NULL unless it is wanted at the barrier. */
static Span *span_of(Feed *feed, const Barrier *barrier, const Pb__DdlName *name) {
    g_autofree char *span = span_name(name->database, name->table);
    return feed_span_at(feed, span, barrier->position);
}

static Span *shard_of(Feed *feed, const Barrier *barrier, const Pb__DdlName *name) {
    Span *span = span_of(feed, barrier, name);
    return span != NULL && span->table.is_shared ? span : NULL;
}

static ShardDdl ddl_for(const Barrier *barrier, ShardEventKind kind, Span *span) {
    return (ShardDdl){.kind = kind,
                      .place = {barrier->position, 0},
                      .span = span,
                      .original = message_copy(barrier->plan->original),
                      .routed = message_copy(barrier->ddl),
                      .is_planned = barrier->is_planned};
}

/* A barrier that also has ordinary tables comes here each time that it wakes. */
static void queue_drop(Feed *feed, const Barrier *barrier, Span *span) {
    if (span == NULL || !position_before(span->last_shard_drop, barrier->position))
        return;
    span->last_shard_drop = barrier->position;
    ShardDdl drop = {.kind = SHARD_DROP, .place = {barrier->position, 0}, .span = span};
    shard_ddl_queue(feed, drop);
}

static void take_database(Feed *feed, const Barrier *barrier) {
    g_autoptr(GList) spans = g_hash_table_get_values(feed->spans);
    for (const GList *next = spans; next != NULL; next = next->next) {
        Span *span = next->data;
        if (span->table.is_shared &&
            span_is_in(span->table.span, barrier->plan->source->names[0]->database) &&
            position_before(span->since, barrier->position))
            queue_drop(feed, barrier, span);
    }
}

static bool put_list(const Feed *feed, Barrier *barrier, const char *list, GError **error) {
    const Pb__Ddl *ddl = barrier->plan->source;
    const Pb__DdlName *last = ddl->names[ddl->n_names - 1];
    DdlEdit edit = {.ddl = ddl};
    ddl_edit_replace(&edit, ddl->names[0]->offset, last->offset + last->size - ddl->names[0]->offset, list);
    g_autoptr(Pb__Ddl) source = ddl_edit_finish(&edit, ddl->database, error);
    g_autoptr(Pb__Ddl) routed =
        source == NULL ? NULL : ddl_route(coverage_rules(feed->coverage), source, error);
    if (routed == NULL)
        return false;
    message_replace(&barrier->plan->source, source);
    message_replace(&barrier->ddl, routed);
    return true;
}

/* A shard is gone even if a filter ignores its DROP. Returns whether nothing is left of the statement. */
static bool take_drops(Feed *feed, Barrier *barrier) {
    DdlPlan *plan = barrier->plan;
    for (size_t i = 0; i < plan->original->n_names; i++)
        queue_drop(feed, barrier, shard_of(feed, barrier, plan->original->names[i]));
    g_autoptr(GString) list = g_string_new(NULL);
    bool has_shard = false;
    for (size_t i = 0; i < plan->source->n_names; i++) {
        const Span *span = span_of(feed, barrier, plan->source->names[i]);
        has_shard |= span != NULL && span->table.is_shared;
        if (span != NULL && !span->table.is_shared)
            g_string_append_printf(list, "%s%s", list->len == 0 ? "" : ", ", span->table.span);
    }
    if (has_shard && list->len > 0)
        put_list(feed, barrier, list->str, &plan->refusal);
    return list->len == 0 && plan->steps->len == 0;
}

static bool names_shard(Feed *feed, const Barrier *barrier) {
    const Pb__Ddl *ddl = barrier->plan->source;
    for (size_t i = 0; i < ddl->n_names; i++) {
        if (ddl->names[i]->role != PB__DDL_NAME__ROLE__MENTIONED &&
            shard_of(feed, barrier, ddl->names[i]) != NULL)
            return true;
    }
    return false;
}

static bool are_fellows(const Span *left, const Span *right) {
    return left != NULL && right != NULL && left->table.is_shared && right->table.is_shared &&
           g_str_equal(left->table.target, right->table.target);
}

/* Any other way, rows would have to move into the merged table or out of it. */
static bool check_renames(Feed *feed, const Barrier *barrier, GError **error) {
    const Pb__Ddl *ddl = barrier->plan->source;
    for (size_t i = 0; i + 1 < ddl->n_names; i += 2) {
        const Span *from = span_of(feed, barrier, ddl->names[i]);
        const Span *to = span_of(feed, barrier, ddl->names[i + 1]);
        if (!are_fellows(from, to) && !(from != NULL && from->table.is_shared && to == NULL))
            return fail(
                error,
                "a statement that renames a shard can only give shards other names of the same merged "
                "table, or names that the filter leaves out\n"
                "hint: For gh-ost or pt-online-schema-change, turn online-ddl on. Otherwise move the rows "
                "on the target by hand, and skip the statement.");
    }
    return true;
}

static void queue_renames(Feed *feed, const Barrier *barrier) {
    const Pb__Ddl *ddl = barrier->plan->source;
    for (size_t i = 0; i + 1 < ddl->n_names; i += 2) {
        Span *from = shard_of(feed, barrier, ddl->names[i]);
        Span *to = shard_of(feed, barrier, ddl->names[i + 1]);
        if (from == NULL || from == to)
            continue;
        ShardDdl rename = {.kind = are_fellows(from, to) ? SHARD_RENAME : SHARD_DROP,
                           .place = {barrier->position, (uint32_t)i},
                           .span = from,
                           .other = are_fellows(from, to) ? to : NULL};
        shard_ddl_queue(feed, rename);
    }
}

static void queue_creation(Feed *feed, const Barrier *barrier, Span *span) {
    const Pb__Ddl *source = barrier->plan->source;
    ShardDdl creation = ddl_for(barrier, SHARD_CREATE, span);
    Span *pattern = statement_is_like(source) ? shard_of(feed, barrier, source->names[1]) : NULL;
    creation.other = pattern != span && are_fellows(span, pattern) ? pattern : NULL;
    creation.is_skipped = ddl_find_override(feed->definition, barrier->position) != NULL;
    shard_ddl_queue(feed, creation);
}

static size_t count_changed_tables(const Pb__Ddl *ddl) {
    size_t count = 0;
    for (size_t i = 0; i < ddl->n_names; i++)
        count += ddl->names[i]->role != PB__DDL_NAME__ROLE__MENTIONED;
    return count;
}

/* Returns whether nothing is left of the statement. What an operator has put in its place is left. */
static bool take_statement(Feed *feed, Barrier *barrier) {
    DdlPlan *plan = barrier->plan;
    const Pb__Ddl *ddl = plan->source;
    Span *span = shard_of(feed, barrier, ddl->names[0]);
    if (ddl->kind == PB__DDL__KIND__RENAME_TABLE || statement_only_renames(ddl)) {
        if (plan->runs_routed && !check_renames(feed, barrier, &plan->refusal))
            return false;
        queue_renames(feed, barrier);
        return plan->runs_routed || plan->steps->len == 0;
    }
    if (count_changed_tables(ddl) > 1) {
        if (plan->runs_routed)
            fail(&plan->refusal,
                 "it renames a shard while it alters it, or moves rows between a shard and another "
                 "table\nhint: Do the same to the merged table by hand, and skip the statement.");
        return false;
    }
    if (ddl->kind == PB__DDL__KIND__CREATE_TABLE) {
        queue_creation(feed, barrier, span);
        return true;
    }
    bool alters = ddl->kind == PB__DDL__KIND__ALTER_TABLE && !statement_is_for_storage(ddl);
    ShardDdl queued = ddl_for(barrier, alters ? SHARD_ALTER : SHARD_PASS, span);
    queued.is_skipped = !plan->runs_routed;
    shard_ddl_queue(feed, queued);
    return true;
}

static bool take_shards(Feed *feed, Barrier *barrier) {
    const Pb__Ddl *ddl = barrier->plan->source;
    if (drops_database(ddl))
        take_database(feed, barrier);
    if (ddl->kind == PB__DDL__KIND__DROP_TABLE)
        return take_drops(feed, barrier);
    bool is_for_tables = ddl->kind >= PB__DDL__KIND__CREATE_TABLE && ddl->kind <= PB__DDL__KIND__RENAME_TABLE;
    if (!is_for_tables || barrier->has_lost_shards || !names_shard(feed, barrier))
        return false;
    barrier->has_lost_shards = true;
    return take_statement(feed, barrier);
}

/* It may name a merged table that an earlier statement is about to create. */
static bool may_need_merged_table(const Barrier *barrier) {
    return barrier->scope >= SCOPE_ALL_DDL || barrier->ddl->n_names > 1;
}

bool shards_take_barrier(Feed *feed, Barrier *barrier) {
    if (feed->shards == NULL)
        return false;
    bool is_sound = barrier->plan->refusal == NULL;
    if ((is_sound && take_shards(feed, barrier)) || barrier->is_done) {
        ddl_remove_barrier(feed, barrier);
        groups_touch_active(feed); /* Any of them may have waited for it. */
        return true;
    }
    if (barrier->plan->refusal != NULL)
        return false;
    if (may_need_merged_table(barrier) && shards_are_creating(feed, barrier->position)) {
        barrier_sleep(barrier, &feed->shards->sleeping_barriers);
        return true;
    }
    return claim_tables(feed, barrier);
}

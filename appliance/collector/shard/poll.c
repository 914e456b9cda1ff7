/* Finds out what the other sources have done to the open groups, and tells them how far this one has read. */
#include "appliance/collector/groups.h"
#include "appliance/collector/shard/state.h"

enum {
    BUSY_POLL_MS = 100,
    IDLE_POLL_MS = 500,
};

typedef struct {
    Job job;
    const Registry *registry;
    SavedSource source; /* With a time of 0 if there is none to tell. */
    bool is_last;
    GPtrArray *releases;
    GPtrArray *groups;
    LockContext context;
} PollJob;

static bool is_awaited_for_time(const PollJob *job) {
    for (guint i = 0; i < job->groups->len; i++) {
        const Pb__ShardGroup *group = job->groups->pdata[i];
        for (size_t n = 0; n < job->context.source_count; n++) {
            const ShardSource *source = &job->context.sources[n];
            if (g_str_equal(source->id, job->source.id) && source->seen_us < group->changed_at_us)
                return true;
        }
    }
    return false;
}

static bool poll_run(Job *base, const SinkOps *sink, void *session, GError **error) {
    PollJob *job = (PollJob *)base;
    const Registry *registry = job->registry;
    if (!ownership_release(registry, session, job->releases, error) ||
        !sink->shards->read_groups(session, registry->whole, NULL, true, job->groups, error) ||
        (job->groups->len > 0 && !registry_read_context(registry, session, &job->context, error)))
        return false;
    bool must_tell = job->is_last || (job->source.seen_us != 0 && is_awaited_for_time(job));
    return !must_tell || sink->shards->write_source(session, registry->whole, &job->source, error);
}

/* `group` is NULL if it is not open. */
static void wake_ddls(const Registry *registry, MergedTable *table, const Pb__ShardGroup *group) {
    for (const GList *next = table->ddls.head; next != NULL; next = next->next) {
        ShardDdl *ddl = next->data;
        const Pb__ShardMember *member =
            group == NULL ? NULL : group_find(group, registry->source_id, ddl->span->table.span);
        bool is_held = member != NULL && !member_has_passed(member, ddl->place) &&
                       (group->run != NULL || group_owner(group) != NULL ||
                        (member->arrival != NULL && group->last_id == ddl->parked_id));
        ddl->is_parked &= is_held;
    }
}

static bool can_move_on(const Registry *registry, const Pb__ShardGroup *group, const LockContext *context) {
    g_autoptr(Pb__ShardGroup) tried = message_copy(group);
    registry_advance(registry, tried, context);
    return !groups_are_identical(group, tried) ||
           (group->run != NULL && g_str_equal(group->run->source_id, registry->source_id));
}

static void look_at_group(Feed *feed, const PollJob *job, const Pb__ShardGroup *group) {
    const Pb__ShardMember *owner = group_owner(group);
    if (owner != NULL && g_str_equal(owner->source_id, job->registry->source_id))
        g_ptr_array_add(feed->shards->handovers, g_strdup(owner->span));
    MergedTable *table = merged_table(feed, group->target);
    merged_table_show(feed, table, registry_views(job->registry, group, &job->context));
    if (table->is_busy)
        return;
    wake_ddls(job->registry, table, group);
    table->needs_tending |= can_move_on(job->registry, group, &job->context);
}

static void take_in(Feed *feed, const PollJob *job) {
    g_autoptr(GHashTable) open = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_set_size(feed->shards->handovers, 0);
    for (guint i = 0; i < job->groups->len; i++) {
        const Pb__ShardGroup *group = job->groups->pdata[i];
        g_hash_table_add(open, group->target);
        look_at_group(feed, job, group);
    }
    g_autoptr(GList) tables = g_hash_table_get_values(feed->shards->tables);
    for (const GList *next = tables; next != NULL; next = next->next) {
        MergedTable *table = next->data;
        if (g_hash_table_contains(open, table->target))
            continue;
        merged_table_show(feed, table, g_ptr_array_new());
        wake_ddls(job->registry, table, NULL);
    }
}

static void poll_finish(Job *base) {
    PollJob *job = (PollJob *)base;
    Feed *feed = base->owner;
    Shards *shards = feed->shards;
    shards->is_polling = false;
    if (shard_job_settle(base)) {
        shards->has_told_finish |= job->is_last;
        take_in(feed, job);
    }
    shards->poll_due_ms =
        feed_now_ms(feed) + (g_hash_table_size(shards->tables) > 0 ? BUSY_POLL_MS : IDLE_POLL_MS);
}

static void poll_clear(Job *base) {
    PollJob *job = (PollJob *)base;
    g_ptr_array_unref(job->releases);
    g_ptr_array_unref(job->groups);
    lock_context_clear(&job->context);
}

static bool may_bring_table(const Pb__Ddl *ddl) {
    return ddl->kind == PB__DDL__KIND__CREATE_TABLE || ddl->kind == PB__DDL__KIND__RENAME_TABLE;
}

/* The time up to which every table that the source has created is in its group; 0 if that is not known. */
static int64_t seen_time(const Feed *feed) {
    if (feed->shards->is_finishing)
        return g_get_real_time() + G_USEC_PER_SEC; /* As much as a DDL's time is rounded up by. */
    if (!dispatcher_is_caught_up(feed->ddl) || feed->planned_count > 0 ||
        shards_are_creating(feed, POSITION_MAX))
        return 0;
    int64_t seen_us = marks_newest(&feed->marks)->as_of_us;
    const Barrier *first = barriers_first(feed->barriers);
    for (const GList *next = first == NULL ? NULL : &first->link; next != NULL; next = next->next) {
        const Pb__Ddl *ddl = ((const Barrier *)next->data)->ddl;
        if (may_bring_table(ddl))
            seen_us = MIN(seen_us, ddl->time_us - 1);
    }
    return seen_us;
}

void poll_on_turn(Feed *feed) {
    Shards *shards = feed->shards;
    bool has_cause = feed_has_peers(feed) || g_hash_table_size(shards->tables) > 0;
    if (!has_cause || shards->is_polling || feed_now_ms(feed) < shards->poll_due_ms ||
        feed->phase != FEED_FLOWING || pool_idle_count(feed->ddl_pool) == 0)
        return;
    PollJob *job = g_new(PollJob, 1);
    *job = (PollJob){.job = {.run = poll_run, .finish = poll_finish, .clear = poll_clear},
                     .registry = &shards->registry,
                     .source = {(char *)shards->registry.source_id, seen_time(feed), shards->era},
                     .is_last = shards->is_finishing && !shards->has_told_finish,
                     .releases = shards->releases,
                     .groups = g_ptr_array_new_with_free_func(message_free)};
    shards->releases = own_tables_new();
    shards->is_polling = true;
    feed_start_job(feed, pool_take(feed->ddl_pool), &job->job);
}

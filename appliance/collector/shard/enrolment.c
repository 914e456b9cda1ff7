/* Before a source flows: brings its members in the groups in line with its tables and its rules. */
#include "appliance/collector/groups.h"
#include "appliance/collector/shard/state.h"
#include "proto/span.h"

enum {
    /* Sources that begin together find all their common tables at once, and need no handover. */
    PEERS_WAIT_US = 3 * G_USEC_PER_SEC,
    PEERS_POLL_US = 20000,
};

typedef struct {
    Job job;
    const Registry *registry;
    const TableRules *rules;
    uint64_t era;
    bool has_peers;
    /* Spans, each with whether its CREATE TABLE is planned. NULL until the source has been surveyed. */
    GHashTable *tables;
    void (*survey)(Feed *);
    void (*then)(Feed *);

    bool needs_survey;
    bool is_first_run;
    bool is_first_source;
    const char *span; /* The one that is being enrolled. */
    GPtrArray *groups;
} LoadJob;

static bool is_outdated(const LoadJob *job, const Pb__ShardGroup *group, const Pb__ShardMember *member) {
    if (!g_str_equal(member->source_id, job->registry->source_id))
        return job->is_first_source || !registry_has_source(job->registry, member->source_id);
    g_autofree char *target = table_rules_route_span(job->rules, member->span);
    return job->is_first_run || !table_rules_want_span(job->rules, member->span) ||
           !g_str_equal(target, group->target);
}

/* What an earlier changefeed of this id has left goes altogether. */
static void prune(const LoadJob *job, Pb__ShardGroup *group) {
    for (size_t i = 0; i < group->n_members; i++) {
        if (!is_outdated(job, group, group->members[i]))
            continue;
        member_remove(group->members[i]);
        group->members[i]->ts = 0;
    }
    if (job->is_first_source)
        group_reset(group);
}

static bool write_pruned(const LoadJob *job, void *session, GError **error) {
    const Registry *registry = job->registry;
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(message_free);
    if (!registry->ops->read_groups(session, registry->whole, NULL, false, groups, error))
        return false;
    for (guint i = 0; i < groups->len; i++) {
        g_autoptr(Pb__ShardGroup) group = message_copy(groups->pdata[i]);
        prune(job, group);
        if (!groups_are_identical(group, groups->pdata[i]) &&
            !registry->ops->write_group(session, registry->whole, group, locks_are_open(group), error))
            return false;
    }
    return true;
}

static bool enrol(void *data, void *session, Pb__ShardGroup *group, GError **error) {
    (void)session, (void)error;
    const LoadJob *job = data;
    group_enrol(group, job->registry->source_id, job->span, table_rules_merge_into(job->rules, group->target),
                g_hash_table_lookup(job->tables, job->span) != NULL);
    return true;
}

static bool enrol_tables(LoadJob *job, void *session, GError **error) {
    g_autoptr(GList) spans = g_list_sort(g_hash_table_get_keys(job->tables), (GCompareFunc)strcmp);
    for (const GList *next = spans; next != NULL; next = next->next) {
        job->span = next->data;
        g_autofree char *target = table_rules_route_span(job->rules, job->span);
        if ((job->has_peers || table_rules_merge_into(job->rules, target)) &&
            !registry_edit(job->registry, session, target, enrol, job, error))
            return false;
    }
    return true;
}

/* The source's own row is written last, and says that all the rest is done. */
static bool update_members(LoadJob *job, void *session, GError **error) {
    const Registry *registry = job->registry;
    g_autoptr(GArray) sources = saved_sources_new();
    if (!registry->ops->read_sources(session, registry->whole, sources, error))
        return false;
    const SavedSource *saved = saved_sources_find(sources, registry->source_id);
    bool must_enrol = saved == NULL || saved->era != job->era;
    job->is_first_run = saved == NULL;
    job->is_first_source = sources->len == 0;
    job->needs_survey = must_enrol && job->tables == NULL;
    SavedSource own = {(char *)registry->source_id, 0, job->era};
    return job->needs_survey ||
           (write_pruned(job, session, error) && (!must_enrol || enrol_tables(job, session, error)) &&
            registry->ops->write_source(session, registry->whole, &own, error));
}

static bool await_peers(const LoadJob *job, void *session, GError **error) {
    for (int64_t ends_us = g_get_monotonic_time() + PEERS_WAIT_US; g_get_monotonic_time() < ends_us;
         g_usleep(PEERS_POLL_US)) {
        g_auto(LockContext) context = {0};
        if (!registry_read_context(job->registry, session, &context, error))
            return false;
        size_t count = 0;
        for (size_t i = 0; i < context.source_count; i++)
            count += context.sources[i].has_begun;
        if (count == context.source_count)
            break;
    }
    return true;
}

static bool give_up(void *data, void *session, Pb__ShardGroup *group, GError **error) {
    const LoadJob *job = data;
    if (!ownership_give_up(job->registry, session, group, error))
        return false;
    g_ptr_array_add(job->groups, message_copy(group));
    return true;
}

/* A source that has not written anything yet can hand over what it owns without more ado. */
static bool read_merged(LoadJob *job, void *session, GError **error) {
    const Registry *registry = job->registry;
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(message_free);
    if (!registry->ops->read_groups(session, registry->whole, NULL, false, groups, error))
        return false;
    for (guint i = 0; i < groups->len; i++) {
        const Pb__ShardGroup *group = groups->pdata[i];
        if (!group->is_merged)
            continue;
        if (!job->is_first_run || group_owner(group) == NULL)
            g_ptr_array_add(job->groups, g_steal_pointer(&groups->pdata[i]));
        else if (!registry_edit(registry, session, group->target, give_up, job, error))
            return false;
    }
    return true;
}

static bool load_run(Job *base, const SinkOps *sink, void *session, GError **error) {
    LoadJob *job = (LoadJob *)base;
    if (!sink->shards->enter(session, job->registry->whole, error))
        return false;
    bool is_updated = update_members(job, session, error);
    sink->shards->leave(session, job->registry->whole);
    if (!is_updated || job->needs_survey)
        return is_updated;
    return (!job->is_first_run || await_peers(job, session, error)) && read_merged(job, session, error);
}

static bool is_owned_here(const Shards *shards, const Pb__ShardGroup *group) {
    const Pb__ShardMember *owner = group_owner(group);
    return owner != NULL && g_str_equal(owner->source_id, shards->registry.source_id);
}

static void load_finish(Job *base) {
    LoadJob *job = (LoadJob *)base;
    Feed *feed = base->owner;
    if (error_is(base->error, RF_ERROR_LOCKED))
        base->error->code = RF_ERROR_PASSING;
    if (!shard_job_settle(base))
        return;
    for (guint i = 0; i < job->groups->len; i++) {
        Pb__ShardGroup *group = g_steal_pointer(&job->groups->pdata[i]);
        if (!is_owned_here(feed->shards, group))
            g_hash_table_add(feed->shards->shared_targets, g_strdup(group->target));
        g_ptr_array_add(feed->shards->loaded, group);
    }
    (job->needs_survey ? job->survey : job->then)(feed);
}

static void load_clear(Job *base) {
    LoadJob *job = (LoadJob *)base;
    g_clear_pointer(&job->tables, g_hash_table_unref);
    g_ptr_array_unref(job->groups);
}

/* A changefeed that begins with a copy has them all in its planned statements. */
static bool plan_lists_all(const Feed *feed) {
    const GArray *progress = feed->loaded->progress;
    for (guint i = 0; i < progress->len; i++) {
        if (g_array_index(progress, SavedProgress, i).progress.copy == COPY_DONE)
            return false;
    }
    return feed->definition->mode != PB__CHANGEFEED__MODE__INCREMENTAL;
}

static GHashTable *list_tables(const Feed *feed, const Pb__Schema *surveyed) {
    if (surveyed == NULL && !plan_lists_all(feed))
        return NULL;
    GHashTable *tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; surveyed != NULL && i < surveyed->n_tables; i++)
        g_hash_table_insert(tables, g_strdup(surveyed->tables[i]->span), NULL);
    for (guint i = 0; i < feed->loaded->ddls->len; i++) {
        const Pb__Ddl *ddl = g_array_index(feed->loaded->ddls, SavedDdl, i).planned;
        if (ddl != NULL && ddl->kind == PB__DDL__KIND__CREATE_TABLE)
            g_hash_table_insert(tables, span_name(ddl->names[0]->database, ddl->names[0]->table),
                                (void *)ddl);
    }
    return tables;
}

void shards_load(Feed *feed, const Pb__Schema *surveyed, void (*survey)(Feed *), void (*then)(Feed *)) {
    if (feed->shards == NULL) {
        then(feed);
        return;
    }
    Position era = coverage_era_start(feed->coverage);
    feed->shards->era = era.ts + era.ordinal;
    LoadJob job = {.job = {.run = load_run, .finish = load_finish, .clear = load_clear},
                   .registry = &feed->shards->registry,
                   .rules = coverage_rules(feed->coverage),
                   .era = feed->shards->era,
                   .has_peers = feed_has_peers(feed),
                   .tables = list_tables(feed, surveyed),
                   .survey = survey,
                   .then = then,
                   .groups = g_ptr_array_new_with_free_func(message_free)};
    feed->phase = FEED_BEGINNING;
    feed_start_job(feed, pool_take(feed->control_pool), g_memdup2(&job, sizeof job));
}

/* A shard whose CREATE TABLE is not to come has to be held back by other means until the target is handed
 * over. */
static void restore_member(Feed *feed, const Pb__ShardGroup *group, const Pb__ShardMember *member) {
    if (member->is_gone || !g_str_equal(member->source_id, feed->shards->registry.source_id))
        return;
    Span *span = feed_span(feed, member->span);
    if (group_owner(group) != NULL && !member->is_owner && !member->is_expected)
        shard_ddl_queue(feed, (ShardDdl){.kind = SHARD_PASS,
                                         .place = {position_end_of(feed->checkpoint->ts), 0},
                                         .span = span});
}

void shards_restore(Feed *feed) {
    GPtrArray *groups = feed->shards == NULL ? NULL : feed->shards->loaded;
    for (guint i = 0; groups != NULL && i < groups->len; i++) {
        const Pb__ShardGroup *group = groups->pdata[i];
        for (size_t n = 0; n < group->n_members; n++)
            restore_member(feed, group, group->members[n]);
        if (locks_are_open(group))
            merged_table(feed, group->target)->needs_tending = true;
    }
    if (groups != NULL)
        g_ptr_array_set_size(groups, 0);
}

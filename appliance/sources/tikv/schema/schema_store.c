#include "appliance/sources/tikv/schema/schema_store.h"

#include <inttypes.h>

/* One transaction. */
typedef struct {
    uint64_t commit_ts;
    uint64_t start_ts;
    GArray *writes;
    TidbJob *job;
    GError *fault; /* Its job could not be read. */
} Step;

struct SchemaStore {
    TidbCatalog *catalog;
    TidbDecoder *job_decoder;
    GTree *steps;
    GHashTable *told_jobs; /* The ids of those that go on after their text was passed on. */
    bool has_refused;
};

static int compare_steps(const void *first, const void *second, G_GNUC_UNUSED void *unused) {
    const Step *a = first;
    const Step *b = second;
    if (a->commit_ts != b->commit_ts)
        return a->commit_ts < b->commit_ts ? -1 : 1;
    return (a->start_ts > b->start_ts) - (a->start_ts < b->start_ts);
}

static void write_clear(void *write) {
    buffer_free(&((MetaWrite *)write)->value);
}

static void step_free(void *data) {
    Step *step = data;
    g_array_unref(step->writes);
    g_clear_pointer(&step->job, tidb_job_free);
    g_clear_error(&step->fault);
    g_free(step);
}

SchemaStore *schema_store_new(TidbCatalog *catalog, GError **error) {
    TidbDecoder *job_decoder = tidb_job_decoder(catalog, error);
    if (job_decoder == NULL)
        return NULL;
    SchemaStore store = {.catalog = catalog,
                         .job_decoder = job_decoder,
                         .steps = g_tree_new_full(compare_steps, NULL, step_free, NULL),
                         .told_jobs = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&store, sizeof store);
}

void schema_store_free(SchemaStore *store) {
    tidb_decoder_free(store->job_decoder);
    g_tree_unref(store->steps);
    g_hash_table_unref(store->told_jobs);
    g_free(store);
}

static Step *step_of(SchemaStore *store, const TikvRow *row) {
    Step wanted = {.commit_ts = row->commit_ts, .start_ts = row->start_ts};
    Step *step = g_tree_lookup(store->steps, &wanted);
    if (step != NULL)
        return step;
    step = g_memdup2(&wanted, sizeof wanted);
    step->writes = g_array_new(false, false, sizeof(MetaWrite));
    g_array_set_clear_func(step->writes, write_clear);
    g_tree_insert(store->steps, step, step);
    return step;
}

void schema_store_add_definition(SchemaStore *store, const TikvRow *row) {
    MetaWrite write = {0};
    if (!tidb_meta_key_read(row->key, &write.key))
        return;
    buffer_add_slice(&write.value, row->value);
    g_array_append_val(step_of(store, row)->writes, write);
}

/* Jobs are queued in batches, but each runs in transactions of its own. */
void schema_store_add_job(SchemaStore *store, const TikvRow *row) {
    if (row->is_delete)
        return;
    g_autoptr(GError) fault = NULL;
    g_autoptr(TidbJob) job = tidb_job_read(store->job_decoder, row, &fault);
    if (job != NULL && job->is_queued)
        return;
    Step *step = step_of(store, row);
    if (step->job == NULL)
        step->job = g_steal_pointer(&job);
    if (step->fault == NULL)
        step->fault = g_steal_pointer(&fault);
}

static void tell_step(SchemaStore *store, const Step *step, const SchemaDiff *diff, GArray *events) {
    void *job_key = GSIZE_TO_POINTER(step->job == NULL ? 0 : step->job->id);
    DiffTelling telling = {.job = step->job,
                           .ts = step->commit_ts,
                           .is_told = g_hash_table_remove(store->told_jobs, job_key),
                           .events = events};
    schema_diff_tell(diff, &telling);
    if (telling.is_told && step->job != NULL && !step->job->is_over)
        g_hash_table_add(store->told_jobs, job_key);
}

static bool apply_step(SchemaStore *store, const Step *step, SchemaChange *change, GError **error) {
    if (step->fault != NULL) {
        g_propagate_error(error, g_error_copy(step->fault));
        return false;
    }
    if (step->job != NULL && step->job->rewinds_cluster)
        return fail(error, "FLASHBACK CLUSTER has taken the source back to an earlier time\n"
                           "hint: Copy the data again, under a new --changefeed-id.");
    g_autoptr(SchemaDiff) diff = schema_diff_apply(store->catalog, step->writes, error);
    if (diff == NULL)
        return false;
    tell_step(store, step, diff, change->events);
    if (diff->before->len > 0 || diff->after->len > 0)
        g_ptr_array_add(change->diffs, g_steal_pointer(&diff));
    return true;
}

static SchemaChange *change_new(uint64_t ts) {
    SchemaChange change = {.ts = ts,
                           .diffs = g_ptr_array_new_with_free_func((GDestroyNotify)schema_diff_free),
                           .events = schema_events_new()};
    return g_memdup2(&change, sizeof change);
}

void schema_change_free(SchemaChange *change) {
    g_ptr_array_unref(change->diffs);
    g_array_unref(change->events);
    g_clear_error(&change->refusal);
    g_free(change);
}

static const Step *first_step(const SchemaStore *store, uint64_t max_ts) {
    GTreeNode *node = store->has_refused ? NULL : g_tree_node_first(store->steps);
    const Step *step = node == NULL ? NULL : g_tree_node_value(node);
    return step != NULL && step->commit_ts <= max_ts ? step : NULL;
}

static SchemaChange *change_at(SchemaStore *store, uint64_t ts) {
    SchemaChange *change = change_new(ts);
    for (const Step *step = NULL; (step = first_step(store, ts)) != NULL;) {
        store->has_refused = !apply_step(store, step, change, &change->refusal);
        g_tree_remove(store->steps, step);
    }
    g_prefix_error(&change->refusal, "could not follow the DDL at the ts %" PRIu64 ": ", ts);
    return change;
}

SchemaChange *schema_store_next(SchemaStore *store, uint64_t resolved_ts) {
    for (const Step *step = NULL; (step = first_step(store, resolved_ts)) != NULL;) {
        g_autoptr(SchemaChange) change = change_at(store, step->commit_ts);
        if (change->refusal != NULL || change->diffs->len > 0 || change->events->len > 0)
            return g_steal_pointer(&change);
    }
    return NULL;
}

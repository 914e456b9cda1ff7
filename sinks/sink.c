#include "sinks/sink.h"

void window_blame(Window *window, const SinkTable *table, uint64_t ts) {
    if (window == NULL || window->has_failed)
        return;
    window->has_failed = true;
    window->failed_table = table;
    window->failed_ts = ts;
}

static void foreign_key_clear(void *data) {
    ForeignKey *key = data;
    g_free(key->child);
    g_free(key->parent);
}

static void saved_progress_clear(void *data) {
    SavedProgress *saved = data;
    g_free(saved->span);
    g_bytes_unref(saved->progress.cursor);
}

static void saved_ddl_clear(void *data) {
    message_free(((SavedDdl *)data)->planned);
}

static GArray *new_array(guint item_size, GDestroyNotify clear) {
    GArray *array = g_array_new(false, false, item_size);
    g_array_set_clear_func(array, clear);
    return array;
}

GArray *foreign_keys_new(void) {
    return new_array(sizeof(ForeignKey), foreign_key_clear);
}

SinkState *sink_state_new(void) {
    SinkState *state = g_new0(SinkState, 1);
    state->progress = new_array(sizeof(SavedProgress), saved_progress_clear);
    state->ddls = new_array(sizeof(SavedDdl), saved_ddl_clear);
    state->foreign_keys = foreign_keys_new();
    return state;
}

void sink_state_free(SinkState *state) {
    message_free(state->checkpoint);
    g_array_unref(state->progress);
    g_array_unref(state->ddls);
    g_array_unref(state->foreign_keys);
    g_bytes_unref(state->coverage);
    g_free(state);
}

/* The schema's statements take the start's own ts, which no transaction has, so they precede every row. */
void sink_state_begin(SinkState *state, const Pb__Mark *start, const Pb__Schema *schema) {
    message_replace(&state->checkpoint, start);
    state->checkpoint->origin = (uint64_t)g_random_int() << 32 | g_random_int();
    for (size_t i = 0; schema != NULL && i < schema->n_statements; i++) {
        SavedDdl ddl = {.position = {start->ts, i + 1}, .planned = message_copy(schema->statements[i])};
        g_array_append_val(state->ddls, ddl);
    }
    for (size_t i = 0; schema != NULL && i < schema->n_tables; i++) {
        SavedProgress saved = {g_strdup(schema->tables[i]->span), {.version = 1, .copy = COPY_FRESH}};
        g_array_append_val(state->progress, saved);
        state->rows_expected += schema->tables[i]->estimated_rows;
    }
}

bool sink_lease_check(SinkLease lease, GError **error) {
    return lease.is_held == NULL || lease.is_held(lease.holder) ||
           fail_as(
               error, RF_ERROR_PASSING,
               "this appliance has no lease from etcd, so it writes nothing\nhint: See that etcd runs and "
               "can be reached from here. The changefeed then goes on by itself.");
}

bool sink_keep_files(const SinkKeeper *keeper, GError **error) {
    return keeper->keep == NULL || keeper->keep(keeper, true, error);
}

void sink_keep_files_soon(const SinkKeeper *keeper) {
    if (keeper->keep != NULL)
        keeper->keep(keeper, false, NULL);
}

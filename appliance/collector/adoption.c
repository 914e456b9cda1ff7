#include "appliance/collector/adoption.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "appliance/rules/ddl_select.h"
#include "appliance/rules/ddl_text.h"
#include "appliance/rules/view_names.h"
#include "proto/place.h"
#include "proto/span.h"
#include "sinks/checkpoint_file.h"

#include <sys/stat.h>

static char *record_path(const Feed *feed) {
    return sink_file_path(process_settings(feed->process)->data_dir, feed->definition->id, SINK_FILE_RULES);
}

static bool read_record(Feed *feed, GError **error) {
    g_autofree char *path = record_path(feed);
    g_autoptr(GError) cause = NULL;
    char *bytes = NULL;
    gsize size = 0;
    if (g_file_get_contents(path, &bytes, &size, &cause))
        feed->loaded->coverage = g_bytes_new_take(bytes, size);
    return cause == NULL || g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
           fail(error, "could not read its table rules: %s\nhint: Let this user read the data folder.",
                cause->message);
}

void adoption_on_turn(Feed *feed) {
    if (!feed->must_record_rules || copy_is_under_way(feed))
        return;
    feed->must_record_rules = false;
    g_autofree char *path = record_path(feed);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, S_IRWXU);
    g_autoptr(GBytes) record = coverage_pack(feed->coverage);
    g_autoptr(GError) cause = NULL;
    if (!g_file_set_contents(path, g_bytes_get_data(record, NULL), (gssize)g_bytes_get_size(record), &cause))
        feed_end(feed,
                 g_error_new(RF_ERROR, RF_ERROR_PASSING,
                             "could not save its table rules: %s\nhint: Free some space in the data folder.",
                             cause->message));
    sink_keep_files_soon(&feed->sink->keeper);
}

/* An era begins at a position on one server, so the changefeed can neither stop nor move before it. */
static void note_era(Feed *feed) {
    feed->ahead_ts = MAX(feed->ahead_ts, coverage_era_start(feed->coverage).ts);
}

bool adoption_restore(Feed *feed, GError **error) {
    SinkState *state = feed->loaded;
    if (!sink_keeps_tables(feed->sink) && state->coverage == NULL && !read_record(feed, error))
        return false;
    feed->must_record_rules = state->coverage == NULL;
    if (state->coverage != NULL &&
        !coverage_restore(feed->coverage, state->coverage, state->checkpoint->ts, error))
        return false;
    note_era(feed);
    return true;
}

static bool is_added(const Feed *feed, Position since) {
    return position_equal(since, coverage_era_start(feed->coverage));
}

typedef enum {
    VIEW_AS_BEFORE,
    VIEW_READS_ADDED,
    VIEW_LACKS_SOMETHING,
} ViewFate;

static ViewFate fate_of_name(const Feed *feed, const ViewName *name, GHashTable *fates) {
    if (name->kind == VIEW_QUALIFIER || database_is_internal(name->database))
        return VIEW_AS_BEFORE;
    CoverKind kind = name->kind == VIEW_FUNCTION ? COVER_PROGRAMS : COVER_TABLE;
    Position since = coverage_since(feed->coverage, kind, name->database, name->name);
    if (position_equal(since, POSITION_MAX))
        return VIEW_LACKS_SOMETHING;
    g_autofree char *span = span_name(name->database, name->name);
    ViewFate fate = GPOINTER_TO_UINT(g_hash_table_lookup(fates, span));
    return MAX(fate, is_added(feed, since) ? VIEW_READS_ADDED : VIEW_AS_BEFORE);
}

/* A view comes after those that it reads, whose fates are thus known. */
static ViewFate decide_on_view(const Feed *feed, const Pb__Ddl *view, bool is_new, GHashTable *fates) {
    char *span = span_name(view->names[0]->database, view->names[0]->table);
    g_autoptr(GArray) names = view_names(view);
    ViewFate fate = VIEW_AS_BEFORE;
    for (guint i = 0; i < names->len && fate != VIEW_LACKS_SOMETHING; i++) {
        const ViewName *name = &g_array_index(names, ViewName, i);
        fate = MAX(fate, fate_of_name(feed, name, fates));
        if (fate == VIEW_LACKS_SOMETHING && is_new)
            g_warning("the view %s is left out, because it reads %s.%s, which is left out", span,
                      name->database, name->name);
    }
    g_hash_table_insert(fates, span, GUINT_TO_POINTER(fate));
    return fate;
}

/* A view that was wanted before may have been left out for lack of what is added now. Returns NULL for what
 * the sink has, or cannot have. */
static Pb__Ddl *statement_to_plan(const Feed *feed, const Pb__Ddl *ddl, GHashTable *fates) {
    const Pb__DdlName *name = ddl->names[0];
    bool is_new =
        is_added(feed, coverage_since(feed->coverage, ddl_cover_kind(ddl), name->database, name->table));
    if (ddl->kind != PB__DDL__KIND__VIEW || !sink_keeps_tables(feed->sink))
        return is_new ? message_copy(ddl) : NULL;
    ViewFate fate = decide_on_view(feed, ddl, is_new, fates);
    if (fate == VIEW_LACKS_SOMETHING || (fate == VIEW_AS_BEFORE && !is_new))
        return NULL;
    if (is_new)
        return message_copy(ddl);
    DdlEdit edit = {.ddl = ddl};
    ddl_edit_replace(&edit, 0, strlen("CREATE"), "CREATE OR REPLACE");
    return ddl_edit_finish(&edit, ddl->database, NULL);
}

static GPtrArray *statements_to_plan(const Feed *feed, const Pb__Schema *schema) {
    GPtrArray *statements = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GHashTable) fates = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; schema != NULL && i < schema->n_statements; i++) {
        Pb__Ddl *ddl = statement_to_plan(feed, schema->statements[i], fates);
        if (ddl != NULL)
            g_ptr_array_add(statements, ddl);
    }
    return statements;
}

/* Before anything is written. */
static bool check_targets(const Feed *feed, const Pb__Schema *schema, GError **error) {
    g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; schema != NULL && i < schema->n_tables; i++) {
        char *span = schema->tables[i]->span;
        g_autofree char *target = table_rules_route_span(coverage_rules(feed->coverage), span);
        const char *rival = g_hash_table_lookup(sources, target);
        if (rival != NULL && !feed_may_share(feed, target))
            return fail_shared_target(rival, span, target, error);
        g_hash_table_insert(sources, g_steal_pointer(&target), span);
    }
    return true;
}

bool adoption_plan_beginning(Feed *feed, const Pb__Mark *start, const Pb__Schema *schema, GError **error) {
    if (!check_targets(feed, schema, error))
        return false;
    g_autoptr(GPtrArray) statements = statements_to_plan(feed, schema);
    Pb__Schema wanted = schema != NULL ? *schema : (Pb__Schema)PB__SCHEMA__INIT;
    wanted.statements = (Pb__Ddl **)statements->pdata;
    wanted.n_statements = statements->len;
    sink_state_begin(feed->loaded, start, &wanted);
    feed->loaded->coverage = coverage_pack(feed->coverage);
    feed->must_record_rules = !sink_keeps_tables(feed->sink);
    return true;
}

static bool refuse_gap(const Feed *feed, const char *span, GError **error) {
    const Pb__Mark *checkpoint = feed->loaded->checkpoint;
    g_autofree char *place = place_after(checkpoint, checkpoint->ts);
    return fail(
        error,
        "%s was left out for a while, or goes to another table now, so the target may lack changes that "
        "--mode incremental cannot bring\n"
        "hint: Drop it on the target and go on with --mode all, which copies it. Or make it there what the "
        "source had at %s, and delete its row from ringfeed_meta.progress.",
        span, place);
}

/* Its old rows cannot be told from other shards', to be replaced. */
static bool refuse_returning_shard(const char *span, const char *target, GError **error) {
    return fail(error,
                "%s was left out for a while, or went to another table, and cannot be copied again into %s, "
                "which other tables share\nhint: Delete its rows there, if it has any, and its row from "
                "ringfeed_meta.progress; then start again.",
                span, target);
}

/* Whether or not the survey saw it: a table that the source's account may not read must not go on quietly. */
static bool restart_returning_tables(Feed *feed, bool may_copy, SinkAddition *addition, GHashTable *restarted,
                                     GError **error) {
    GArray *progress = feed->loaded->progress;
    for (guint i = 0; i < progress->len; i++) {
        SavedProgress *saved = &g_array_index(progress, SavedProgress, i);
        if (!is_added(feed, coverage_of_span(feed->coverage, saved->span)))
            continue;
        if (!may_copy)
            return refuse_gap(feed, saved->span, error);
        g_autofree char *target = table_rules_route_span(coverage_rules(feed->coverage), saved->span);
        if (feed_may_share(feed, target))
            return refuse_returning_shard(saved->span, target, error);
        progress_set(&saved->progress,
                     &(Progress){.version = saved->progress.version + 1, .copy = COPY_FRESH});
        g_array_append_val(addition->progress, *saved);
        g_hash_table_add(restarted, saved->span);
    }
    return true;
}

/* So that nobody waits for the copy of a table that is no longer wanted. */
static void end_unwanted_copies(Feed *feed, SinkAddition *addition) {
    GArray *progress = feed->loaded->progress;
    for (guint i = 0; i < progress->len; i++) {
        SavedProgress *saved = &g_array_index(progress, SavedProgress, i);
        if (saved->progress.copy == COPY_DONE || feed_wants_span(feed, saved->span))
            continue;
        progress_set(&saved->progress, &(Progress){.version = saved->progress.version + 1});
        g_array_append_val(addition->progress, *saved);
    }
}

static bool plan_tables(Feed *feed, const Pb__Schema *schema, SinkAddition *addition, GError **error) {
    SinkState *state = feed->loaded;
    g_autoptr(GHashTable) restarted = g_hash_table_new(g_str_hash, g_str_equal);
    if (!restart_returning_tables(feed, schema != NULL, addition, restarted, error))
        return false;
    for (size_t i = 0; schema != NULL && i < schema->n_tables; i++) {
        const Pb__SchemaTable *table = schema->tables[i];
        if (!is_added(feed, coverage_of_span(feed->coverage, table->span)))
            continue;
        state->rows_expected += table->estimated_rows;
        if (g_hash_table_contains(restarted, table->span))
            continue;
        SavedProgress saved = {g_strdup(table->span), {.version = 1, .copy = COPY_FRESH}};
        g_array_append_val(state->progress, saved);
        g_array_append_val(addition->progress, saved);
    }
    addition->rows_expected = state->rows_expected;
    return true;
}

static void plan_statements(Feed *feed, const Pb__Schema *schema, SinkAddition *addition) {
    g_autoptr(GPtrArray) statements = statements_to_plan(feed, schema);
    Position position = coverage_era_start(feed->coverage);
    for (guint i = 0; i < statements->len; i++) {
        position = position_next(position);
        SavedDdl ddl = {position, message_copy(statements->pdata[i])};
        g_array_append_val(feed->loaded->ddls, ddl);
        g_array_append_val(addition->ddls, ddl);
    }
}

SinkAddition *addition_new(const Feed *feed) {
    SinkAddition *addition = g_new(SinkAddition, 1);
    *addition = (SinkAddition){.old_coverage = feed->loaded->coverage,
                               .coverage = coverage_pack(feed->coverage),
                               .rows_expected = feed->loaded->rows_expected,
                               .progress = g_array_new(false, false, sizeof(SavedProgress)),
                               .ddls = g_array_new(false, false, sizeof(SavedDdl))};
    return addition;
}

SinkAddition *adoption_plan_change(Feed *feed, uint64_t ts, const Pb__Schema *schema, GError **error) {
    coverage_begin_era(feed->coverage, ts);
    note_era(feed);
    SinkAddition *addition = addition_new(feed);
    if (!check_targets(feed, schema, error) || !plan_tables(feed, schema, addition, error)) {
        addition_free(addition);
        return NULL;
    }
    plan_statements(feed, schema, addition);
    feed->must_record_rules = !sink_keeps_tables(feed->sink);
    g_autofree char *place = place_after(feed->loaded->checkpoint, coverage_era_start(feed->coverage).ts);
    if (schema == NULL)
        g_message("changefeed %s has new table rules from %s on; under --mode incremental, the tables that "
                  "they add are neither created nor copied",
                  feed->definition->id, place);
    else
        g_message("changefeed %s has new table rules from %s on; tables to copy: %u", feed->definition->id,
                  place, addition->progress->len);
    end_unwanted_copies(feed, addition);
    return addition;
}

void addition_free(SinkAddition *addition) {
    g_bytes_unref(addition->coverage);
    g_array_unref(addition->progress);
    g_array_unref(addition->ddls);
    g_free(addition);
}

#include "appliance/sources/tikv/schema/diff_text.h"

#include "appliance/sources/tikv/schema/alter_text.h"
#include "appliance/sources/tikv/schema/column_text.h"
#include "appliance/sources/tikv/schema/create_text.h"
#include "proto/span.h"
#include "proto/tso.h"

#include <inttypes.h>

static void event_clear(void *data) {
    SchemaEvent *event = data;
    g_free(event->failed_span);
    buffer_free(&event->content);
}

GArray *schema_events_new(void) {
    GArray *events = g_array_new(false, false, sizeof(SchemaEvent));
    g_array_set_clear_func(events, event_clear);
    return events;
}

static TidbStatement statement_in(const DiffTelling *telling, const char *database) {
    return (TidbStatement){.database = database, .time_us = tso_time_us(telling->ts)};
}

static void tell(DiffTelling *telling, const TidbStatement *statement) {
    SchemaEvent event = {0};
    tidb_statement_pack(statement, &event.content);
    if (event.content.size > 0)
        g_array_append_val(telling->events, event);
}

static void tell_failure(DiffTelling *telling, const TidbTable *table, GError **cause) {
    if (database_is_internal(table->database))
        return;
    error_add_hint(cause, "Leave that table out with a filter rule, or copy the data again under a new "
                          "--changefeed-id.");
    SchemaEvent event = {.failed_span = g_strdup(table->span)};
    buffer_printf(&event.content, "could not follow the DDL at the ts %" PRIu64 ": %s", telling->ts,
                  (*cause)->message);
    g_array_append_val(telling->events, event);
}

static void tell_databases(DiffTelling *telling, const GPtrArray *databases,
                           void (*add_text)(const TidbDatabase *, Buffer *)) {
    for (guint i = 0; i < databases->len; i++) {
        const TidbDatabase *database = databases->pdata[i];
        g_auto(TidbStatement) statement = statement_in(telling, database->name);
        add_text(database, &statement.text);
        tell(telling, &statement);
    }
}

static void tell_dropped_databases(DiffTelling *telling, const GPtrArray *names) {
    for (guint i = 0; i < names->len; i++) {
        g_auto(TidbStatement) statement = statement_in(telling, names->pdata[i]);
        buffer_add_text(&statement.text, "DROP DATABASE ");
        tidb_text_add_name(names->pdata[i], &statement.text);
        tell(telling, &statement);
    }
}

static void tell_dropped_tables(DiffTelling *telling, const SchemaDiff *diff) {
    static const char *const kinds[] = {
        [TIDB_TABLE] = "TABLE", [TIDB_VIEW] = "VIEW", [TIDB_SEQUENCE] = "SEQUENCE"};
    for (guint i = 0; i < diff->before->len; i++) {
        const TidbTable *table = diff->before->pdata[i];
        if (schema_diff_counterpart(diff->after, table) != NULL ||
            g_ptr_array_find_with_equal_func(diff->dropped_databases, table->database, g_str_equal, NULL))
            continue;
        g_auto(TidbStatement) statement = statement_in(telling, table->database);
        buffer_printf(&statement.text, "DROP %s %s", kinds[table->kind], table->span);
        tell(telling, &statement);
    }
}

static bool check_not_ingesting(const TidbTable *table, GError **error) {
    return !table->is_ingesting ||
           fail(error, "%s is loaded by IMPORT INTO or a restore, and TiKV does not send such rows",
                table->span);
}

static bool tell_new_table(DiffTelling *telling, const TidbTable *table, GError **error) {
    int64_t type = telling->job == NULL ? 0 : telling->job->type;
    if (table->kind == TIDB_TABLE && (type == TIDB_JOB_RECOVER_TABLE || type == TIDB_JOB_RECOVER_DATABASE))
        return fail(error,
                    "%s was brought back by FLASHBACK or RECOVER, and TiKV does not send its rows again",
                    table->span);
    g_auto(TidbStatement) statement = statement_in(telling, table->database);
    if (!check_not_ingesting(table, error) || !tidb_create_table_text(table, &statement.text, error))
        return false;
    tell(telling, &statement);
    return true;
}

static void tell_new_tables(DiffTelling *telling, const SchemaDiff *diff) {
    for (guint i = 0; i < diff->after->len; i++) {
        const TidbTable *table = diff->after->pdata[i];
        g_autoptr(GError) error = NULL;
        if (schema_diff_counterpart(diff->before, table) == NULL && !tell_new_table(telling, table, &error))
            tell_failure(telling, table, &error);
    }
}

static bool has_same_rows(const TidbTable *one, const TidbTable *other) {
    const GArray *a = one->physical_ids;
    const GArray *b = other->physical_ids;
    return slice_equal(slice_of(a->data, a->len * sizeof(int64_t)),
                       slice_of(b->data, b->len * sizeof(int64_t)));
}

/* Most steps of a job only prepare or tidy up, and users see nothing of them. */
static bool looks_different(const TidbTable *before, const TidbTable *after) {
    g_auto(Buffer) old_text = {0};
    g_auto(Buffer) new_text = {0};
    if (!has_same_rows(before, after))
        return true;
    if (!tidb_create_table_text(before, &old_text, NULL) || !tidb_create_table_text(after, &new_text, NULL))
        return !g_str_equal(before->json, after->json);
    return !slice_equal(buffer_slice(&old_text), buffer_slice(&new_text));
}

static bool tell_alter(DiffTelling *telling, const SchemaDiff *diff, const TidbTable *altered,
                       GError **error) {
    /* Without this text there is no telling whether this is the step that counts. */
    g_auto(Buffer) definition = {0};
    if (!tidb_create_table_text(altered, &definition, error))
        return false;
    if (telling->job == NULL)
        return fail(error, "the definition of %s changed without a DDL job", altered->span);
    if (telling->job->is_undoing)
        return fail(error, "a change of %s was rolled back after users had seen it: %.200s", altered->span,
                    telling->job->query);
    if (telling->is_told)
        return true;
    g_auto(TidbStatement) statement = statement_in(telling, altered->database);
    if (!tidb_alter_text(diff, altered, telling->job, &statement, error))
        return false;
    tell(telling, &statement);
    telling->is_told = true;
    return true;
}

/* The end of an import counts too, for a changefeed that began in the middle of it. */
static bool tell_kept_table(DiffTelling *telling, const SchemaDiff *diff, const TidbTable *old,
                            const TidbTable *table, GError **error) {
    return check_not_ingesting(old, error) && check_not_ingesting(table, error) &&
           (!looks_different(old, table) || tell_alter(telling, diff, table, error));
}

static void tell_kept_tables(DiffTelling *telling, const SchemaDiff *diff) {
    g_auto(TidbStatement) rename = statement_in(telling, "");
    if (tidb_rename_text(diff, &rename)) { /* The target changes the foreign keys that name them by itself. */
        tell(telling, &rename);
        return;
    }
    for (guint i = 0; i < diff->after->len; i++) {
        const TidbTable *table = diff->after->pdata[i];
        const TidbTable *old = schema_diff_counterpart(diff->before, table);
        g_autoptr(GError) error = NULL;
        if (old != NULL && !tell_kept_table(telling, diff, old, table, &error))
            tell_failure(telling, table, &error);
    }
}

void schema_diff_tell(const SchemaDiff *diff, DiffTelling *telling) {
    tell_databases(telling, diff->new_databases, tidb_create_database_text);
    tell_databases(telling, diff->altered_databases, tidb_alter_database_text);
    tell_dropped_tables(telling, diff);
    tell_dropped_databases(telling, diff->dropped_databases);
    tell_new_tables(telling, diff);
    tell_kept_tables(telling, diff);
}

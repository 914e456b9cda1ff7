#include "appliance/sources/tikv/schema/alter_text.h"

#include "appliance/sources/tikv/schema/collated_text.h"
#include "appliance/sources/tikv/schema/column.h"
#include "appliance/sources/tikv/schema/column_text.h"
#include "proto/span.h"

#include <inttypes.h>

#define NOW_PREFIX "CURRENT_"

enum {
    TYPE_TIMESTAMP = 7
};

typedef struct {
    char *from;
    const TidbTable *to;
} Move;

static void move_clear(void *move) {
    g_free(((Move *)move)->from);
}

static bool is_taken(const GArray *moves, guint mover) {
    g_autofree char *wanted = span_fold(g_array_index(moves, Move, mover).to->span);
    for (guint i = 0; i < moves->len; i++) {
        g_autofree char *held = span_fold(g_array_index(moves, Move, i).from);
        if (i != mover && g_str_equal(held, wanted))
            return true;
    }
    return false;
}

static void add_move(const char *from, const char *to, Buffer *out) {
    buffer_printf(out, "%s%s TO %s", out->size == 0 ? "RENAME TABLE " : ", ", from, to);
}

/* Makes a move whose new name is free. If tables go round in a circle, one steps aside first. */
static void add_next_move(GArray *moves, Buffer *out) {
    for (guint i = 0; i < moves->len; i++) {
        if (is_taken(moves, i))
            continue;
        add_move(g_array_index(moves, Move, i).from, g_array_index(moves, Move, i).to->span, out);
        g_array_remove_index(moves, i);
        return;
    }
    Move *first = &g_array_index(moves, Move, 0);
    g_autofree char *name = g_strdup_printf("ringfeed_swap_%" PRId64, first->to->id);
    g_autofree char *from = first->from;
    first->from = span_name(first->to->database, name);
    add_move(from, first->from, out);
}

bool tidb_rename_text(const SchemaDiff *diff, TidbStatement *out) {
    g_autoptr(GArray) moves = g_array_new(false, false, sizeof(Move));
    g_array_set_clear_func(moves, move_clear);
    for (guint i = 0; i < diff->after->len; i++) {
        const TidbTable *table = diff->after->pdata[i];
        const TidbTable *old = schema_diff_counterpart(diff->before, table);
        if (old == NULL || g_str_equal(old->span, table->span))
            continue;
        Move move = {g_strdup(old->span), table};
        g_array_append_val(moves, move);
        out->database = table->database;
    }
    while (moves->len > 0)
        add_next_move(moves, &out->text);
    return out->text.size > 0;
}

/* Whether users see it, and the other definition has no such column. A column that is rewritten gets a new
 * id. */
static bool is_missing_from(const TidbJson *other, const TidbJson *column) {
    tidb_foreach(candidate, other, "cols") {
        if (tidb_column_is_visible(candidate) && tidb_number(candidate, "id") == tidb_number(column, "id"))
            return false;
    }
    return tidb_column_is_visible(column);
}

static bool is_timestamp(const TidbJson *column) {
    return tidb_number(tidb_field(column, "type"), "Tp") == TYPE_TIMESTAMP;
}

static bool has_own_timestamp(const TidbJson *definition, const TidbJson *other) {
    tidb_foreach(column, definition, "cols") {
        if (is_timestamp(column) && is_missing_from(other, column))
            return true;
    }
    return false;
}

/* The time that the rows from before the column have in it, if its default is the present time. */
static bool find_filling_time(const TidbJson *column, int64_t *time_us) {
    if (g_ascii_strncasecmp(tidb_text(column, "default"), NOW_PREFIX, strlen(NOW_PREFIX)) != 0)
        return false;
    const char *filler = tidb_text(column, "origin_default");
    g_autofree char *text = g_strconcat(filler, strchr(filler, ':') == NULL ? " 00:00:00" : "", "Z", NULL);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    if (time != NULL)
        *time_us = g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
    return time != NULL;
}

/* From the definition, which unlike the job's text tells what the rows that exist get in the column. */
static bool add_column(const TidbTable *table, const TidbJson *before, const TidbJson *after,
                       TidbStatement *out, GError **error) {
    buffer_printf(&out->text, "ALTER TABLE %s", table->span);
    const char *separator = " ADD COLUMN ";
    const TidbJson *previous = NULL;
    tidb_foreach(column, after, "cols") {
        if (is_missing_from(before, column)) {
            buffer_add_text(&out->text, separator);
            separator = ", ADD COLUMN ";
            if (!tidb_column_text_add(column, false, &out->text, error))
                return false;
            buffer_add_text(&out->text, previous == NULL ? " FIRST" : " AFTER ");
            if (previous != NULL)
                tidb_text_add_name(tidb_name(previous, "name"), &out->text);
            find_filling_time(column, &out->time_us);
        }
        if (tidb_column_is_visible(column))
            previous = column;
    }
    return true;
}

/* NULL unless exactly one table fits. */
static const TidbTable *table_called(const GPtrArray *tables, const ScannedName *name) {
    const TidbTable *found = NULL;
    for (guint i = 0; i < tables->len; i++) {
        const TidbTable *table = tables->pdata[i];
        if (!tidb_is_same_name(table->name, name->table) ||
            (name->database[0] != '\0' && !tidb_is_same_name(table->database, name->database)))
            continue;
        if (found != NULL)
            return NULL;
        found = table;
    }
    return found;
}

/* A job does not say which database its session was in, and TiDB takes names in any case. So the tables that
 * the text changes get their full and true names. */
static bool add_query(const SchemaDiff *diff, const TidbJob *job, TidbStatement *out) {
    g_auto(ScannedStatement) scanned = {0};
    tidb_statement_scan(slice_of_text(job->query), "", job->sql_mode, &scanned);
    if (scanned.kind != STATEMENT_ALTER_TABLE)
        return false;
    size_t copied = 0;
    const TidbTable *subject = NULL;
    for (guint i = 0; i < scanned.names->len; i++) {
        const ScannedName *name = &g_array_index(scanned.names, ScannedName, i);
        if (name->role != NAME_SUBJECT)
            continue;
        const TidbTable *table = table_called(diff->after, name);
        if (table == NULL)
            return false;
        if (subject == NULL)
            subject = table;
        buffer_add(&out->text, job->query + copied, name->offset - copied);
        buffer_add_text(&out->text, table->span);
        copied = name->offset + name->size;
    }
    if (subject == NULL)
        return false;
    out->database = subject->database;
    tidb_collated_text_add(job->query + copied, job->sql_mode, subject, &out->text);
    return true;
}

/* A session has one present time, and a DATETIME's filler tells it only in UTC. */
static void set_filling_time(const TidbJson *before, const TidbJson *after, TidbStatement *out) {
    bool is_set = false;
    tidb_foreach(column, after, "cols") {
        int64_t time_us = 0;
        if (!is_missing_from(before, column) || !find_filling_time(column, &time_us))
            continue;
        out->fills_unlogged_values |=
            (is_set && time_us != out->time_us) || (out->time_zone != NULL && !is_timestamp(column));
        out->time_us = time_us;
        is_set = true;
    }
}

static void set_session(const TidbJob *job, const TidbJson *before, const TidbJson *after,
                        TidbStatement *out) {
    out->sql_mode = job->sql_mode;
    /* Only where it counts, since a target may not know the zone's name. */
    if (job->time_zone[0] != '\0' && (has_own_timestamp(before, after) || has_own_timestamp(after, before)))
        out->time_zone = job->time_zone;
    set_filling_time(before, after, out);
}

bool tidb_alter_text(const SchemaDiff *diff, const TidbTable *altered, const TidbJob *job, TidbStatement *out,
                     GError **error) {
    out->database = altered->database;
    if (job->type == TIDB_JOB_TRUNCATE_TABLE) {
        buffer_printf(&out->text, "TRUNCATE TABLE %s", altered->span);
        return true;
    }
    g_autoptr(TidbJson) before = tidb_table_definition(schema_diff_counterpart(diff->before, altered));
    g_autoptr(TidbJson) after = tidb_table_definition(altered);
    if (job->type == TIDB_JOB_ADD_COLUMN)
        return add_column(altered, before, after, out, error);
    set_session(job, before, after, out);
    return add_query(diff, job, out) ||
           fail(error, "ringfeed cannot place the statement that changed %s: %.200s", altered->span,
                job->query);
}

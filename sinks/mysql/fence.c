#include "sinks/mysql/fence.h"

#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/ddl_record.h"
#include "sinks/mysql/meta.h"
#include "sinks/mysql/seats.h"

#include <inttypes.h>

enum {
    LEAVE_WAIT_US = 2 * G_USEC_PER_SEC,
    LEAVE_POLL_US = 10000,
    PROCESS_ID = 0, /* Columns of SHOW PROCESSLIST. */
    PROCESS_COMMAND = 4,
};

/* The run that the fence lets in; "" if there is no fence. */
static char *read_run(Db *db, const char *changefeed, GError **error) {
    char *run = db_value(db, error, "SELECT run FROM ringfeed_meta.fence WHERE changefeed = %s", changefeed);
    if (run != NULL || (db_errno(db) != DB_ERROR_NO_TABLE && db_errno(db) != DB_ERROR_NO_DATABASE))
        return run;
    g_clear_error(error);
    return g_strdup("");
}

/* *is_up tells whether the target has this very fence. */
static bool look_at(Db *db, Fence fence, bool *is_up, GError **error) {
    g_autofree char *run = read_run(db, fence.changefeed, error);
    *is_up = g_strcmp0(run, fence.run) == 0;
    return run != NULL;
}

static bool require_up(Db *db, Fence fence, GError **error) {
    bool is_up = false;
    if (!look_at(db, fence, &is_up, error))
        return false;
    return is_up || fail_as(error, RF_ERROR_PASSING,
                            "this run is fenced off from %s: the changefeed has been stopped, or has started "
                            "again here or on another appliance",
                            db->address->label);
}

bool fence_admit(Db *db, Fence fence, GError **error) {
    return seat_take(db, fence.changefeed, error) && require_up(db, fence, error);
}

/* 0 if the lock is free. */
static bool find_ddl_holder(Db *db, const char *token, uint64_t *connection, GError **error) {
    g_autofree char *holder = db_value(db, error, "SELECT IS_USED_LOCK('ringfeed-%s')", token);
    *connection = db_number(holder);
    return holder != NULL;
}

/* One that this user cannot see counts as idle: a DDL that is killed is only run again. */
static bool find_if_busy(Db *db, uint64_t connection, bool *is_busy, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW PROCESSLIST");
    *is_busy = false;
    if (rows == NULL || mysql_num_fields(rows) <= PROCESS_COMMAND)
        return rows != NULL;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;)
        *is_busy |= db_number(row[PROCESS_ID]) == connection && g_strcmp0(row[PROCESS_COMMAND], "Query") == 0;
    return true;
}

/* Returns its index, or the length. */
static guint find_seat(const GArray *seats, uint64_t connection) {
    guint i = 0;
    while (i < seats->len && g_array_index(seats, Seat, i).connection != connection)
        i++;
    return i;
}

static bool spare_if_running(Db *db, const char *token, GArray *seats, GError **error) {
    uint64_t holder = 0;
    if (!find_ddl_holder(db, token, &holder, error))
        return false;
    guint index = find_seat(seats, holder);
    bool is_busy = false;
    if (index < seats->len && !find_if_busy(db, holder, &is_busy, error))
        return false;
    if (is_busy)
        g_array_remove_index_fast(seats, index);
    return true;
}

static bool spare_running_ddls(Db *db, Fence fence, GArray *seats, GError **error) {
    g_autoptr(GPtrArray) tokens = ddl_record_started_tokens(db, fence.changefeed, error);
    for (guint i = 0; tokens != NULL && i < tokens->len; i++) {
        if (!spare_if_running(db, tokens->pdata[i], seats, error))
            return false;
    }
    return tokens != NULL;
}

static bool have_left(const GArray *killed, const GArray *seats) {
    for (guint i = 0; i < killed->len; i++) {
        if (find_seat(seats, g_array_index(killed, Seat, i).connection) < seats->len)
            return false;
    }
    return true;
}

/* A killed connection starts no statement, but its rollback may take minutes. That need hold up only its own
 * tables, whose progress rows it has locked. */
static bool await_leaving(Db *db, Fence fence, const GArray *killed, GError **error) {
    int64_t gives_up_us = g_get_monotonic_time() + LEAVE_WAIT_US;
    for (;;) {
        g_autoptr(GArray) seats = seats_list(db, fence.changefeed, error);
        if (seats == NULL || have_left(killed, seats) || g_get_monotonic_time() >= gives_up_us)
            return seats != NULL;
        g_usleep(LEAVE_POLL_US);
    }
}

/* The fence is read after the seats were listed, so none of them is a later run's. */
static bool evict(Db *db, Fence fence, GArray *seats, GError **error) {
    if (seats->len > 0 && !(spare_running_ddls(db, fence, seats, error) && require_up(db, fence, error)))
        return false;
    if (seats->len == 0)
        return true;
    for (guint i = 0; i < seats->len; i++) {
        if (!seat_kill(db, fence.changefeed, g_array_index(seats, Seat, i), error))
            return false;
    }
    g_message("ended %u of an earlier run's connections to %s", seats->len, db->address->label);
    return await_leaving(db, fence, seats, error);
}

static bool evict_all(Db *db, Fence fence, GError **error) {
    g_autoptr(GArray) seats = seats_list(db, fence.changefeed, error);
    return seats != NULL && evict(db, fence, seats, error);
}

bool fence_free_ddl_lock(Db *db, Fence fence, const char *token, GError **error) {
    uint64_t holder = 0;
    if (!find_ddl_holder(db, token, &holder, error))
        return false;
    g_autoptr(GArray) seats = seats_list(db, fence.changefeed, error);
    if (seats == NULL)
        return false;
    guint index = find_seat(seats, holder);
    g_autoptr(GArray) held = g_array_new(false, false, sizeof(Seat));
    if (index < seats->len)
        g_array_append_val(held, g_array_index(seats, Seat, index));
    return evict(db, fence, held, error);
}

/* Each statement commits by itself, so nobody can be frozen with this row locked. */
static bool write_row(Db *db, Fence fence, const Pb__Duty *duty, uint64_t revision, GError **error) {
    g_autofree char *cluster = meta_changefeed_literal(duty->cluster);
    g_autofree char *values =
        g_strdup_printf("cluster = %s, term = %" PRIu64 ", revision = %" PRIu64 ", run = '%s'", cluster,
                        duty->term, revision, fence.run);
    return db_runf(db, error,
                   "INSERT IGNORE INTO ringfeed_meta.fence SET changefeed = %s, %s;"
                   "UPDATE ringfeed_meta.fence SET %s WHERE changefeed = %s AND "
                   "(cluster <> %s OR (term, revision) <= (%" PRIu64 ", %" PRIu64 "))",
                   fence.changefeed, values, values, fence.changefeed, cluster, duty->term, revision);
}

bool fence_raise(Db *db, Fence fence, const Pb__Duty *duty, uint64_t revision, GError **error) {
    bool is_up = false;
    if (!meta_prepare_fence(db, error) || !write_row(db, fence, duty, revision, error) ||
        !look_at(db, fence, &is_up, error))
        return false;
    if (!is_up)
        return fail_as(
            error, RF_ERROR_PASSING,
            "this run is fenced off from %s: the changefeed has since been stopped or given to "
            "another appliance\nhint: If this lasts, etcd may have been restored from a backup. Then "
            "run DELETE FROM ringfeed_meta.fence WHERE changefeed = %s there.",
            db->address->label, fence.changefeed);
    return fence_admit(db, fence, error) && evict_all(db, fence, error);
}

bool fence_is_later(Db *db, const char *changefeed, uint64_t revision) {
    g_autofree char *last =
        db_value(db, NULL, "SELECT revision FROM ringfeed_meta.fence WHERE changefeed = %s", changefeed);
    return db_number(last) > revision;
}

/* To shut the fence is to raise one for a run that does not exist. */
bool fence_shut(Db *db, const char *changefeed, uint64_t revision, GError **error) {
    g_autofree char *run = read_run(db, changefeed, error);
    if (run == NULL || run[0] == '\0')
        return run != NULL;
    g_autofree char *nobody = g_uuid_string_random();
    Fence fence = {changefeed, nobody};
    bool is_up = false;
    return db_runf(db, error,
                   "UPDATE ringfeed_meta.fence SET run = '%s', revision = %" PRIu64
                   " WHERE changefeed = %s AND revision <= %" PRIu64,
                   nobody, revision, changefeed, revision) &&
           look_at(db, fence, &is_up, error) && (!is_up || evict_all(db, fence, error));
}

/* The row goes last, so that an attempt which fails on the way can be repeated. */
bool fence_erase(Db *db, const char *changefeed, GError **error) {
    g_autofree char *run = read_run(db, changefeed, error);
    if (run == NULL || run[0] == '\0')
        return run != NULL;
    g_autofree char *nobody = g_uuid_string_random();
    return db_runf(db, error, "UPDATE ringfeed_meta.fence SET run = '%s' WHERE changefeed = %s", nobody,
                   changefeed) &&
           evict_all(db, (Fence){changefeed, nobody}, error) &&
           db_runf(db, error, "DELETE FROM ringfeed_meta.fence WHERE changefeed = %s", changefeed);
}

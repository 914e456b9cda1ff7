#include "sinks/mysql/seats.h"

#include "sinks/mysql/client/db_errors.h"

#include <inttypes.h>

/* Appliances of different releases must agree on the names and on SEATS_MAX. */
enum {
    ROW_SEATS = 64,
    SEATS_MAX = ROW_SEATS * ROW_SEATS,
    HASH_DIGITS = 32,
    ERROR_UNKNOWN_THREAD = 1094,
    ERROR_KILL_DENIED = 1095,
};

static char *name_prefix(const char *changefeed) {
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, changefeed, -1);
    return g_strdup_printf("ringfeed-seat-%.*s-", HASH_DIGITS, hash);
}

/* Gives "1" if it has taken a seat of the row that begins at `first`. */
static char *try_row(Db *db, const char *prefix, unsigned first, GError **error) {
    g_auto(Buffer) tries = {0};
    for (unsigned number = first; number < first + ROW_SEATS; number++)
        buffer_printf(&tries, " WHEN GET_LOCK('%s%u', 0) THEN 1", prefix, number);
    return db_value(db, error, "SELECT CASE%s END", buffer_text(&tries));
}

bool seat_take(Db *db, const char *changefeed, GError **error) {
    g_autofree char *prefix = name_prefix(changefeed);
    for (unsigned first = 0; first < SEATS_MAX; first += ROW_SEATS) {
        g_autofree char *taken = try_row(db, prefix, first, error);
        if (taken == NULL || db_number(taken) == 1)
            return taken != NULL;
    }
    return fail_as(error, RF_ERROR_PASSING,
                   "this changefeed has %d connections to %s, which is its limit in a cluster\nhint: Lower "
                   "worker-count in the sink URI.",
                   SEATS_MAX, db->address->label);
}

static DbRows *ask_for_holders(Db *db, const char *changefeed, GError **error) {
    g_autofree char *prefix = name_prefix(changefeed);
    g_auto(Buffer) digits = {0};
    buffer_add_text(&digits, "SELECT 0 n");
    for (unsigned digit = 1; digit < ROW_SEATS; digit++)
        buffer_printf(&digits, " UNION ALL SELECT %u", digit);
    g_autofree char *number = g_strdup_printf("high.n * %d + low.n", ROW_SEATS);
    g_autofree char *holder = g_strdup_printf("IS_USED_LOCK(CONCAT('%s', %s))", prefix, number);
    return db_query(db, error, "SELECT %s, %s FROM (%s) high, (%s) low WHERE %s <> CONNECTION_ID()", number,
                    holder, buffer_text(&digits), buffer_text(&digits), holder);
}

GArray *seats_list(Db *db, const char *changefeed, GError **error) {
    g_autoptr(DbRows) rows = ask_for_holders(db, changefeed, error);
    if (rows == NULL)
        return NULL;
    GArray *seats = g_array_new(false, false, sizeof(Seat));
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        Seat seat = {(unsigned)db_number(row[0]), db_number(row[1])};
        if (seat.connection != 0) /* It may have left while the row was made. */
            g_array_append_val(seats, seat);
    }
    return seats;
}

/* The caller may have been frozen for so long that the id is a stranger's by now. So the statement itself
 * looks at the seat again. No connection has the id 0. */
bool seat_kill(Db *db, const char *changefeed, Seat seat, GError **error) {
    g_autofree char *prefix = name_prefix(changefeed);
    if (db_runf(db, error, "KILL CONNECTION IF(IS_USED_LOCK('%s%u') = %" PRIu64 ", %" PRIu64 ", 0)", prefix,
                seat.number, seat.connection, seat.connection))
        return true;
    if (db_errno(db) != ERROR_UNKNOWN_THREAD && db_errno(db) != ERROR_KILL_DENIED)
        return false;
    g_clear_error(error);
    return db_errno(db) == ERROR_UNKNOWN_THREAD ||
           fail_as(
               error, RF_ERROR_PASSING,
               "an earlier run of this changefeed is still connected to %s, as a user whose connections %s "
               "may not end\nhint: Run KILL %" PRIu64 " there.",
               db->address->label, db->address->user, seat.connection);
}

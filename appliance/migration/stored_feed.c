#include "appliance/migration/stored_feed.h"

#include "appliance/changefeed/legs.h"
#include "appliance/rules/coverage.h"
#include "appliance/sources/mysql/copy/copy_session.h"
#include "appliance/sources/mysql/server.h"
#include "sinks/mysql/meta.h"

#include <inttypes.h>

static bool excuse_absence(Db *target, GError **error) {
    if (!copy_session_found_nothing(target))
        return false;
    g_clear_error(error);
    return true;
}

bool stored_feed_read(Db *target, const char *changefeed_id, StoredFeed *feed, GError **error) {
    g_autofree char *id = meta_changefeed_literal(changefeed_id);
    g_autoptr(DbRows) rows =
        db_query(target, error,
                 "SELECT mark, EXISTS (SELECT 1 FROM ringfeed_meta.progress WHERE changefeed = %s AND "
                 "copy_state <> %d) FROM ringfeed_meta.checkpoint WHERE changefeed = %s",
                 id, COPY_DONE, id);
    if (rows == NULL)
        return excuse_absence(target, error);
    MYSQL_ROW row = mysql_fetch_row(rows);
    if (row != NULL) {
        feed->checkpoint = pb__mark__unpack(NULL, mysql_fetch_lengths(rows)[0], (const uint8_t *)row[0]);
        feed->is_copying = db_number(row[1]) != 0;
    }
    return true;
}

bool stored_feed_read_config(Db *target, const char *changefeed_id, Pb__Config **config, GError **error) {
    g_autofree char *id = meta_changefeed_literal(changefeed_id);
    g_autoptr(DbRows) rows =
        db_query(target, error, "SELECT coverage FROM ringfeed_meta.checkpoint WHERE changefeed = %s", id);
    if (rows == NULL)
        return excuse_absence(target, error);
    MYSQL_ROW row = mysql_fetch_row(rows);
    if (row != NULL)
        *config = coverage_read_config(slice_of(row[0], mysql_fetch_lengths(rows)[0]), error);
    return row == NULL || *config != NULL;
}

void stored_feed_clear(StoredFeed *feed) {
    g_clear_pointer(&feed->checkpoint, message_free);
}

/* A rotation moves the binlog's end and logs no transaction, so equal GTIDs count too. */
bool stored_feed_require_caught_up(const StoredFeed *feed, Db *source, const char *more_hint,
                                   GError **error) {
    const Pb__Mark *mark = feed->checkpoint;
    if (feed->is_copying)
        return fail(
            error, "the initial copy has not finished\nhint: Start `ringfeed run` again, and let it finish.");
    g_autofree char *file = NULL;
    uint64_t offset = 0;
    if (!server_binlog_end(source, &file, &offset, error))
        return false;
    if (g_str_equal(file, mark->file) && offset == mark->offset)
        return true;
    g_autofree char *gtids = server_gtids(source, error);
    if (gtids == NULL)
        return false;
    if (gtids[0] != '\0' && g_str_equal(gtids, mark->gtids))
        return true;
    return fail(error,
                "the target's checkpoint is at %s:%" PRIu64 ", and the source has gone on to %s:%" PRIu64
                "\nhint: Start `ringfeed run`, and give this command its --data-dir.%s",
                mark->file, mark->offset, file, offset, more_hint);
}

bool stored_feed_require_none(Db *target, const char *changefeed_id, GError **error) {
    g_autofree char *known =
        db_value(target, error, "SELECT GROUP_CONCAT(changefeed) FROM ringfeed_meta.checkpoint");
    if (known == NULL)
        return excuse_absence(target, error);
    return known[0] == '\0' ||
           fail(error,
                "%s has no checkpoint of the changefeed %s, but of %s\nhint: Give that as --changefeed-id.",
                target->address->label, changefeed_id, known);
}

bool stored_feed_require_all_sources(Db *target, const char *changefeed_id, const Pb__Leg *leg,
                                     GError **error) {
    g_autofree char *prefix =
        g_strconcat(leg == NULL ? changefeed_id : leg->changefeed_id, LEG_ID_SEPARATOR, NULL);
    g_autoptr(DbRows) rows = db_query(target, error, "SELECT changefeed FROM ringfeed_meta.checkpoint");
    if (rows == NULL)
        return excuse_absence(target, error);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (g_str_has_prefix(row[0], prefix) && !leg_has_fellow(leg, row[0] + strlen(prefix)))
            return fail(
                error,
                "%s also has the rows of %s, a source that was not given\nhint: Give each source as "
                "--source ID=URI, or the task's files. If that one is gone for good, delete its row from "
                "ringfeed_meta.checkpoint.",
                target->address->label, row[0]);
    }
    return true;
}

bool stored_feed_fence(Db *target, const char *changefeed_id, GError **error) {
    g_autofree char *id = meta_changefeed_literal(changefeed_id);
    return db_runf(target, error,
                   "UPDATE ringfeed_meta.progress SET version = version + 1 WHERE changefeed = %s", id);
}

bool stored_feed_record_cutover(Db *target, const char *changefeed_id, GError **error) {
    g_autofree char *id = meta_changefeed_literal(changefeed_id);
    return db_runf(target, error, "REPLACE INTO ringfeed_meta.cutover VALUES (%s, UTC_TIMESTAMP())", id);
}

/* "" if there was none. */
static char *read_cutover_time(Db *target, const char *changefeed_id, GError **error) {
    g_autofree char *id = meta_changefeed_literal(changefeed_id);
    char *time =
        db_value(target, error, "SELECT recorded_at FROM ringfeed_meta.cutover WHERE changefeed = %s", id);
    return time == NULL && excuse_absence(target, error) ? g_strdup("") : time;
}

bool stored_feed_require_no_cutover(Db *target, const char *changefeed_id, GError **error) {
    g_autofree char *time = read_cutover_time(target, changefeed_id, error);
    if (time == NULL)
        return false;
    return time[0] == '\0' ||
           fail(error,
                "%s was cut over to at %s UTC, and a repair would undo what the applications have written "
                "there since\nhint: If they still write only to the source, run DELETE FROM "
                "ringfeed_meta.cutover WHERE changefeed = '%s' on the target, and repair again.",
                target->address->label, time, changefeed_id);
}

bool stored_feed_is_cut_over(Db *target, const char *changefeed_id) {
    g_autofree char *time = read_cutover_time(target, changefeed_id, NULL);
    return time != NULL && time[0] != '\0';
}

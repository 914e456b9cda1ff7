#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/meta.h"

enum {
    META_FORMAT = 1
};

#define CHANGEFEED "changefeed VARBINARY(128) NOT NULL"
#define NUMBER "BIGINT UNSIGNED NOT NULL"

/* `format` gets its row last, so that row says that all the rest exists. */
static const char create_all[] =
    "CREATE DATABASE IF NOT EXISTS ringfeed_meta CHARACTER SET utf8mb4;"
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.checkpoint (" CHANGEFEED " PRIMARY KEY, ts " NUMBER ","
    " binlog_file VARBINARY(512) NOT NULL, binlog_offset " NUMBER ", gtids MEDIUMTEXT NOT NULL,"
    " mark MEDIUMBLOB NOT NULL, rows_expected " NUMBER ", rows_copied " NUMBER ","
    " coverage MEDIUMBLOB NOT NULL) ENGINE=InnoDB;"
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.progress (" CHANGEFEED ", span VARBINARY(600) NOT NULL,"
    " version " NUMBER ", ts " NUMBER ", ordinal " NUMBER ", copy_state TINYINT UNSIGNED NOT NULL,"
    " copy_cursor BLOB NOT NULL, PRIMARY KEY (changefeed, span)) ENGINE=InnoDB;"
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.lane (" CHANGEFEED ", span VARBINARY(600) NOT NULL,"
    " lane TINYINT UNSIGNED NOT NULL, version " NUMBER ", applied LONGBLOB NOT NULL,"
    " PRIMARY KEY (changefeed, span, lane)) ENGINE=InnoDB;"
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.ddl (" CHANGEFEED ", ts " NUMBER ", ordinal " NUMBER ","
    " step " NUMBER
    ", state ENUM('waiting', 'started', 'done') NOT NULL, evidence VARBINARY(64) NOT NULL, planned LONGBLOB,"
    " PRIMARY KEY (changefeed, ts, ordinal, step)) ENGINE=InnoDB;"
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.sync_point (" CHANGEFEED ", ts " NUMBER ","
    " source_position VARBINARY(600) NOT NULL, target_gtids MEDIUMTEXT NOT NULL, recorded_at DATETIME(6) NOT "
    "NULL,"
    " PRIMARY KEY (changefeed, ts)) ENGINE=InnoDB;"
    /* It goes with the checkpoint, so that a changefeed that is begun anew does not inherit it. */
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.cutover (" CHANGEFEED " PRIMARY KEY,"
    " recorded_at DATETIME NOT NULL, FOREIGN KEY (changefeed)"
    " REFERENCES ringfeed_meta.checkpoint (changefeed) ON DELETE CASCADE) ENGINE=InnoDB;"
    /* `whole` is the id of the changefeed that has all the sources. */
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.shard_source (" CHANGEFEED " PRIMARY KEY,"
    " whole VARBINARY(128) NOT NULL, source VARBINARY(128) NOT NULL, seen_us " NUMBER ","
    " era " NUMBER ") ENGINE=InnoDB;"
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.shard_group (whole VARBINARY(128) NOT NULL,"
    " target VARBINARY(600) NOT NULL, is_open BOOL NOT NULL, record LONGBLOB NOT NULL,"
    " PRIMARY KEY (whole, target), KEY (whole, is_open)) ENGINE=InnoDB;"
    /* The shards that have overwritten a row which may have been another's. */
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.shard_overwriter (" CHANGEFEED ", span VARBINARY(600) NOT NULL,"
    " target VARBINARY(600) NOT NULL, PRIMARY KEY (target, changefeed, span)) ENGINE=InnoDB;"
    "CREATE TABLE IF NOT EXISTS ringfeed_meta.format (version INT UNSIGNED PRIMARY KEY) ENGINE=InnoDB;"
    "INSERT IGNORE INTO ringfeed_meta.format VALUES (1)";

bool meta_prepare(Db *db, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autofree char *format = db_value(db, &cause, "SELECT MAX(version) FROM ringfeed_meta.format");
    if (format == NULL && db_errno(db) != DB_ERROR_NO_TABLE && db_errno(db) != DB_ERROR_NO_DATABASE) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (db_number(format) > META_FORMAT)
        return fail(error,
                    "ringfeed_meta on %s has format %s, and this ringfeed reads up to %d\nhint: Run the "
                    "newer ringfeed that wrote it.",
                    db->address->label, format, META_FORMAT);
    return db_number(format) != 0 || db_run(db, slice_of_text(create_all), error);
}

/* It asks first, since even a CREATE that finds the table needs the privilege, and goes into the binlog. */
bool meta_prepare_fence(Db *db, GError **error) {
    if (!meta_prepare(db, error))
        return false;
    if (db_runf(db, error, "SELECT 1 FROM ringfeed_meta.fence LIMIT 0"))
        return true;
    if (db_errno(db) != DB_ERROR_NO_TABLE)
        return false;
    g_clear_error(error);
    return db_runf(db, error,
                   "CREATE TABLE IF NOT EXISTS ringfeed_meta.fence (" CHANGEFEED " PRIMARY KEY,"
                   " cluster VARBINARY(128) NOT NULL, term " NUMBER ", revision " NUMBER ","
                   " run VARBINARY(64) NOT NULL) ENGINE=InnoDB");
}

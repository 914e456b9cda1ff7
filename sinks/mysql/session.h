/* What the files of the MySQL sink share. */
#pragma once

#include "sinks/mysql/batch.h"
#include "sinks/mysql/compactor.h"

#include <stdatomic.h>

#define SHORT_LOCK_WAITS "lock_wait_timeout=1, innodb_lock_wait_timeout=1"

typedef struct {
    Sink sink;
    DbAddress *address;
    char *changefeed; /* As a SQL literal. */
    bool safe_mode;
    /* The first session holds a lock of this name. A later one that finds it free has reached a server that
     * restarted in between, and may have lost commits that the collector counts on. */
    char *witness_lock;
    atomic_bool has_witness;
} MysqlSink;

typedef struct {
    MysqlSink *sink;
    Db *db;
    Batch *batch;
    Compactor *compactor;
    Buffer changes; /* Change, for the windows being written. */
    bool in_transaction;
    bool waits_for_locks; /* The transaction has written rows that a rollback would not undo. */
    /* Settings as the statements queued so far leave them; -1 after a failure. */
    int is_strict;
    int checks_foreign_keys;
} Session;

/* A further connection to the same run of the same server. */
Db *mysql_sink_connect_again(MysqlSink *sink, GError **error);

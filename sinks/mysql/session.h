/* What the files of the MySQL sink share. */
#pragma once

#include "sinks/mysql/batch.h"
#include "sinks/mysql/causality.h"
#include "sinks/mysql/compactor.h"
#include "sinks/mysql/fence.h"

#include <stdatomic.h>

#define SHORT_LOCK_WAITS "lock_wait_timeout=1, innodb_lock_wait_timeout=1"

typedef struct LaneLedger LaneLedger;
typedef struct LaneSessions LaneSessions;

typedef struct {
    Sink sink;
    DbAddress *address;
    char *changefeed; /* As a SQL literal. */
    bool safe_mode;
    bool compacts;
    bool uses_binlog;
    bool uses_load_data;
    unsigned lane_count;
    /* The first session holds a lock of this name. A later one that finds it free has reached a server that
     * restarted in between, and may have lost commits that the collector counts on. */
    char *witness_lock;
    atomic_bool has_witness; /* A deputy's is its maintainer's. */
    Pb__Duty *duty;          /* NULL outside a cluster. */
    uint64_t revision;
    LaneLedger *lane_ledger;
    LaneSessions *lane_sessions;
    atomic_uint large_writes; /* Under way. */
} MysqlSink;

typedef struct {
    bool is_probed;
    bool has_binlog;
    bool has_load_data;
    uint32_t server_id;
} ServerShapes;

struct Session {
    MysqlSink *sink;
    Db *db;
    Db *onlooker; /* NULL until it is needed. */
    Batch *batch;
    ServerShapes shapes;
    Compactor *compactor;
    Causality *causality;
    Buffer changes;        /* Change, for the windows being written. */
    GPtrArray *named_rows; /* The memory of those whose rows came without names. */
    Buffer images;         /* Slice, for the RowList being written. */
    Buffer encoded;        /* A shape's own. */
    bool in_transaction;
    bool has_written_shard; /* In this transaction. */
    /* Only a session that writes rows is ever chained. The others count on autocommit. */
    bool is_chained;      /* The last COMMIT began the next transaction, which is still empty. */
    bool used_binlog;     /* Since this was last cleared. */
    bool waits_for_locks; /* The transaction has written rows that a rollback would not undo. */
    /* Settings as the statements queued so far leave them; -1 after a failure. */
    int is_strict;
    int checks_foreign_keys;
};

Session *session_open(MysqlSink *sink, GError **error);
void session_close(void *session);
/* A second connection, which sees the target as it is without the transaction. The session owns it. */
Db *session_onlooker(Session *session, GError **error);
/* Drops what is queued, and undoes the transaction and its settings. */
bool session_roll_back(Session *session, GError **error);

/* The witness names the run. */
static inline Fence mysql_sink_fence(const MysqlSink *sink) {
    return (Fence){sink->changefeed, sink->witness_lock};
}

/* A further connection to the same run of the same server. */
Db *mysql_sink_connect_again(MysqlSink *sink, GError **error);

/* What the collector asks of a sink. Calls on a session block, and run on the collector's worker threads,
 * one session to a thread. A table is in the hands of one session at a time.
 *
 * RF_ERROR_LOCKED: nothing of the failed work is left, and it may be sent again.
 * RF_ERROR_PASSING: the outcome is unknown; the collector opens the sink anew and loads its state.
 *
 * In a cluster, the maintainer's sink raises a fence before it loads, which shuts out every earlier run. A
 * deputy's sink is opened with that fence in Duty.fence. It never loads, and only `ping`, first,
 * and `write` are called on it. */
#pragma once

#include "proto/message.h"
#include "proto/row.h"

typedef enum {
    COPY_DONE,   /* Or never needed. */
    COPY_FRESH,  /* Not begun; any rows that the sink has are to be thrown away. */
    COPY_RANGES, /* The sink has the rows up to the cursor, and perhaps some later ones. */
    COPY_STAGED, /* A shard's rows are all in its stage, and go on into the shared table from the cursor. */
} CopyState;

/* How far one table has come. */
typedef struct {
    uint64_t
        version; /* Counts its changes, so that a writer who missed one is refused. 0 before the first. */
    Position position;
    CopyState copy;
    GBytes *cursor; /* May be NULL. */
} Progress;

typedef struct {
    char *span;      /* The source's name for it, which its progress is kept under. */
    char *target;    /* The name that the sink gives it, in the same form. */
    bool in_order;   /* Foreign keys cascade through it: keep the source's order among all such tables. */
    bool overwrites; /* It is being copied, so a row may be missing, or there already. */
    /* It is a shard: its target may hold other tables' rows. This turns true later only if another source
     * brings a table of its name, and then between two writes and not in the middle of a copy. */
    bool is_shared;
    /* Another appliance may have written it since this sink last did. The collector sets this whenever it
     * gets the table from one, and the sink clears it. */
    bool has_changed_hands;
    void *cache; /* The sink's own. The collector drops it at each DDL that names the table. */
    GDestroyNotify free_cache;
} SinkTable;

typedef struct {
    SinkTable *table;
    Slice definition; /* A packed Table. */
} RunTable;

typedef struct {
    Slice rows;
    const RunTable *tables; /* What a row's `table` indexes. */
} RowRun;

typedef struct {
    SinkTable *table;
    Progress to;
    bool clears;       /* Delete the table's rows first, if it exists. */
    bool keeps_copy;   /* The copy state and the cursor are as they were. */
    bool merges_stage; /* Take the next rows from the shard's stage. The sink sets `to.copy` and `to.cursor`.
                        */
    /* Set by the sink: it spent a version on the way. `to.version` is one more, and the one before that
     * stands even if the write fails. */
    bool took_version;
} ProgressMove;

/* Rows of one group, in source order, and the progress that they make. */
typedef struct {
    GArray *runs;  /* RowRun */
    GArray *moves; /* ProgressMove */
    /* Set by the sink */
    bool is_written;
    uint64_t conflict_us;          /* Spent on finding which changes depend on which. */
    bool has_failed;               /* The error is this window's, not just its neighbour's. */
    const SinkTable *failed_table; /* May be NULL. */
    uint64_t failed_ts;            /* May be 0. */
} Window;

/* Says where an error lies, unless that has been said. Takes NULL for the window. */
void window_blame(Window *window, const SinkTable *table, uint64_t ts);

typedef struct {
    char *child;
    char *parent;
    bool cascades;
} ForeignKey;

GArray *foreign_keys_new(void);

typedef struct {
    Position position;
    /* Tells apart the statements that run at one position: 0 for the source's own, which is the last. */
    uint64_t step;
    /* Under the sink's names. NULL, only for a sink that keeps tables: note that the position is done. */
    const Pb__Ddl *ddl;
    const Pb__Ddl
        *source;    /* The statement of step 0 under the source's names, in the same order. May be NULL. */
    bool has_peers; /* Another source or shard may have created or dropped the same database, view or routine.
                     */
    GArray *moves;  /* ProgressMove, to make first: copies that must start over. */
    bool meets_copy;        /* Some table that it touches is not whole yet, so foreign keys cannot hold. */
    GPtrArray *reread_keys; /* Spans whose foreign keys may have changed; NULL for all. */
    /* Set by the sink */
    bool has_moved;       /* The moves are made, even if the DDL then failed. */
    GArray *foreign_keys; /* Those that these tables now have. */
} DdlWork;

typedef struct {
    char *span;
    Progress progress;
} SavedProgress;

typedef struct {
    Position position;
    Pb__Ddl
        *planned; /* A statement of the initial schema that has yet to run; NULL for a DDL that is done. */
} SavedDdl;

typedef struct {
    Pb__Mark *checkpoint; /* NULL for a new changefeed. */
    uint64_t ahead_ts;    /* The newest that it has of rows beyond their table's progress; 0 for none. */
    uint64_t rows_expected;
    uint64_t rows_copied;
    GArray *progress; /* SavedProgress */
    GArray *ddls;     /* SavedDdl, in order */
    GArray *foreign_keys;
    GBytes *coverage; /* A packed Coverage, or NULL. Only a sink that has `adopt` keeps it. */
} SinkState;

SinkState *sink_state_new(void);
void sink_state_free(SinkState *state);
/* Adds what a changefeed begins with. `schema` may be NULL. */
void sink_state_begin(SinkState *state, const Pb__Mark *start, const Pb__Schema *schema);

/* What new table rules add to a changefeed that has begun. */
typedef struct {
    GBytes *old_coverage;
    GBytes *coverage;
    uint64_t rows_expected; /* In all. */
    GArray *progress;       /* SavedProgress, each one version on from what the sink has. */
    GArray *ddls;           /* SavedDdl, all planned. */
} SinkAddition;

typedef struct {
    Pb__Mark *mark;
    bool is_copying;
    uint64_t rows_copied;
} SinkCheckpoint;

typedef enum {
    ATOMICITY_NONE,
    ATOMICITY_TABLE,
    ATOMICITY_GLOBAL,
} Atomicity;

/* Tells any thread whether the appliance may still write. */
typedef struct {
    bool (*is_held)(const void *holder); /* NULL outside a cluster. */
    const void *holder;
} SinkLease;

/* Fails with RF_ERROR_PASSING once the lease has run out. */
bool sink_lease_check(SinkLease lease, GError **error);

/* In a cluster, the files of sinks/checkpoint_file.h are durable only once etcd has them. */
typedef struct SinkKeeper {
    bool (*keep)(const struct SinkKeeper *keeper, bool waits, GError **error); /* NULL outside a cluster. */
    const void *owner;
    uint32_t place;
} SinkKeeper;

/* Waits until etcd has the files as they are now. After a few seconds it fails with RF_ERROR_LOCKED. */
bool sink_keep_files(const SinkKeeper *keeper, GError **error);
/* For a change that nothing has to wait for. Does not block. */
void sink_keep_files_soon(const SinkKeeper *keeper);

typedef struct Sink Sink;

typedef struct {
    /* The first session of a sink is the one that calls load, begin and save. */
    void *(*connect)(Sink *sink, GError **error);
    void (*disconnect)(void *session);
    bool (*load)(void *session, SinkState *state, GError **error);
    /* Makes a new changefeed's state durable, whole or not at all. */
    bool (*begin)(void *session, const SinkState *state, GError **error);
    bool (*save)(void *session, const SinkCheckpoint *checkpoint, GError **error);
    /* Fails if the sink may have lost what it had acknowledged. May be NULL. */
    bool (*ping)(void *session, GError **error);
    /* Records that the sink holds exactly what the source had just before `ts`, at `place`. May be NULL. */
    bool (*record_sync_point)(void *session, uint64_t ts, const char *place, GError **error);
    /* Unless `commit`, the transaction stays open for the next call, and a failure there undoes this one.
     * A sink may hold rows back, if its next `save` makes them durable first. */
    bool (*write)(void *session, Window *const *windows, size_t count, bool commit, GError **error);
    bool (*wants_ddl)(const Pb__Ddl *ddl);
    bool (*run_ddl)(void *session, DdlWork *work, GError **error);
    /* Makes the addition durable, whole or not at all. NULL for a sink that keeps no progress of tables. */
    bool (*adopt)(void *session, const SinkAddition *addition, GError **error);
    /* Deletes the progress of these spans, which the saved checkpoint has passed. May be NULL. */
    bool (*forget)(void *session, const GPtrArray *spans, GError **error);
    /* Adds the spans of a database's tables, but not its views, to the array, which frees them. NULL for a
     * sink that keeps no tables.
     */
    bool (*list_tables)(void *session, const char *database, GPtrArray *tables, GError **error);
    /* A deputy is about to write the table, or has written its first rows. Called on the collector's own
     * thread, so it never blocks. May be NULL. */
    bool (*note_table)(Sink *sink, const SinkTable *table, GError **error);
    /* The run has ended: calls under way should fail soon, and send no more. Called on the collector's own
     * thread, so it never blocks. May be NULL. */
    void (*abandon)(Sink *sink);
    const struct ShardOps *shards; /* See sinks/shard_ops.h. NULL for a sink that merges no tables. */
    void (*free)(Sink *sink);
} SinkOps;

struct Sink {
    const SinkOps *ops;
    unsigned worker_count;
    Atomicity atomicity;
    uint64_t save_interval_ms;   /* Between checkpoints; 0 leaves that to the collector. */
    bool wants_origins;          /* Rows must come with Row.origin. */
    const struct SinkHelp *help; /* See sinks/sink_help.h. May be NULL. */
    SinkLease lease;             /* Set before the first session. */
    SinkKeeper keeper;           /* Likewise. */
    /* What a deputy's sink needs in Duty.fence. The sink owns it, and it is there once `load` has succeeded.
     * Empty outside a cluster, and for a sink that can have no deputies. */
    Slice fence;
    bool is_fenced; /* The next run shuts this one's sessions out, so it need not wait for them. */
};

/* Whether it runs DDL on tables of its own, rather than passing it on. */
static inline bool sink_keeps_tables(const Sink *sink) {
    return sink->ops->list_tables != NULL;
}

/* Checks the definition's sink URI and settings. It reaches for nothing yet, and keeps no pointer. */
Sink *sink_open(const Pb__Changefeed *definition, const char *data_dir, GError **error);

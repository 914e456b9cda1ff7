/* One run of a changefeed, from loading the sink's state to the first fault. After a passing fault the
 * collector starts another, so nothing here ever has to be repaired. */
#pragma once

#include "appliance/collector/barriers.h"
#include "appliance/collector/census.h"
#include "appliance/collector/marks.h"
#include "appliance/collector/path.h"
#include "appliance/collector/seq_check.h"
#include "appliance/collector/topology.h"
#include "appliance/collector/workers.h"
#include "appliance/rules/row_rules.h"

typedef struct Feed Feed;
typedef struct Dispatcher Dispatcher;
typedef struct RangeCopy RangeCopy;
typedef struct OnlineChange OnlineChange;
typedef struct Split Split;
typedef struct Splits Splits;
typedef struct Crew Crew;
typedef struct Spread Spread;
typedef struct Placing Placing;
typedef struct Deputy Deputy;
typedef struct Post Post;

typedef struct {
    SinkTable table;        /* First, so that the sink's pointer to it leads back here. */
    char *folded;           /* Its name in the sink, by which groups and barriers know it. */
    Position since;         /* The table rules want only its later rows. */
    Dispatcher *dispatcher; /* NULL until it has rows to apply or to copy. */
    uint64_t newest_ts;     /* Of its rows in the store. */
    uint64_t passed_ts;     /* Of the last row or DDL that was applied or left out. */
    Progress progress;      /* As the sink has it, an open transaction included. */
    Progress committed;
    uint64_t row_limit;  /* For its next range. */
    guint move;          /* While a window is being made: its place among the moves, plus one. */
    GList copy_link;     /* In the feed's copy_order. */
    uint64_t dropped_ts; /* 0 unless the last DDL that named it took it away. */
    bool has_row_rules;
    bool may_be_helper; /* Of an online schema change, at some position. */
    bool is_inexact;    /* Filters drop some of its changes, so the sink's rows may not be the source's. */
    GQueue shard_ddls;  /* Those that a shard has yet to pass. */
    Position last_shard_drop;
    GHashTable *row_filters; /* By definition; may be NULL. */
} Span;

/* Serves a group: one table, or all that must be applied in one order. */
struct Dispatcher {
    Feed *feed;
    uint64_t id;
    char *key;
    GPtrArray *spans;
    uint64_t newest_ts;
    Split *split; /* NULL unless its table is split, or about to be. */
    bool is_key_range;
    Placing *placing; /* NULL unless its feed spreads. */
    Post *post;       /* NULL unless its feed is a deputy's. */
    Position limit;   /* What the maintainer lets a deputy apply; POSITION_MAX elsewhere. */

    /* Towards the broker */
    SeqCheck flow;
    Position received; /* Every row up to here is in the path or applied. */
    uint64_t received_bytes;
    uint64_t credited_bytes; /* What it held at the last CREDIT, plus what has come since. */
    int64_t heard_ms;
    bool is_released;
    GError *failure; /* What the broker met after the last row. */

    /* Towards the sink */
    Path path;
    bool is_writing;
    bool is_ready;   /* In a queue for a worker. */
    bool is_touched; /* In the feed's list of those to look at. */
    bool goes_alone; /* Its last transaction failed, perhaps through a neighbour. */
    unsigned lock_failures;
    int64_t not_before_ms;
    Worker *open_worker; /* Has a transaction open for it. */
    Position open_from;  /* That transaction's first row. */

    GQueue sleeping_barriers; /* They wait for it to come up. */

    guint copying_count; /* Of its spans. */
    RangeCopy *copy;
    unsigned read_failures;
    int64_t read_due_ms;
};

typedef enum {
    FEED_LOADING,
    FEED_LOCATING,
    FEED_BEGINNING,
    FEED_FLOWING,
    FEED_ENDED,
} FeedPhase;

typedef struct {
    uint64_t id;      /* 0 while nothing is held. */
    uint64_t ts;      /* Nothing later is applied. */
    uint64_t request; /* The REACH that waits for its answer, or 0. */
    bool is_periodic;
    int64_t lapses_ms;
    int64_t next_periodic_ms;
} Hold;

typedef struct {
    uint64_t request; /* 0 until the puller has been asked. */
    int64_t ends_ms;
} StopSearch;

struct Feed {
    Process *process;
    uint32_t index;
    const Pb__Changefeed *definition;
    FeedLedger *cells;
    FeedPhase phase;
    GError *error;             /* Why it ended; NULL if it finished. */
    Pb__FailedDdl *failed_ddl; /* The statement that `error` is about; may be NULL. */
    char *source_fault;        /* A passing one, which the puller is dealing with. */
    GError *source_end;        /* Why the source gives no more. It is raised once all before it is applied. */
    uint64_t source_end_ts;    /* How far the store had come by then. */
    bool source_lacks_names;   /* Its binlog_row_metadata is not FULL, or was not for some row. */
    bool must_move;
    bool is_stopping;

    Crew *crew;     /* NULL outside a cluster. */
    Spread *spread; /* See spread/spread.h. */
    Deputy *deputy; /* See spread/deputy.h. */

    Coverage *coverage;
    DdlRules *ddl_rules;
    RowRules *row_rules;
    bool must_record_rules; /* In the data folder. */

    Sink *sink; /* A deputy has none, and no pools, until it knows the fence. */
    GAsyncQueue *finished_jobs;
    struct SinkHelp *sink_help;
    SinkState *loaded; /* Until it flows. */
    Pool *control_pool;
    Pool *row_pool;
    Pool *ddl_pool;
    unsigned job_count;

    uint64_t locate_request; /* 0 unless an answer is awaited. */
    bool is_surveying;       /* The request is for the tables that new rules add. */
    bool is_listing_shards;  /* Or for those that are shards. */
    uint64_t end_ts;         /* The source's end at the start; UINT64_MAX if it is not to stop there. */
    uint64_t stop_ts;        /* The mark at which it stops; UINT64_MAX until that is chosen. */
    StopSearch stop_search;
    Hold hold;

    struct Redo *redo; /* NULL without a redo log, as is its flow. */
    struct RedoFlow *redo_flow;
    uint64_t logged_ts; /* Nothing later is applied, since the redo log lacks it. UINT64_MAX without one. */

    /* The subscription */
    uint64_t epoch;
    uint64_t advance_seq; /* 0 until the first Advance of the epoch. */
    int64_t heard_ms;
    uint64_t resolved_ts;
    Marks marks;
    Pb__Mark *checkpoint; /* As last saved. */
    bool saved_while_copying;
    uint64_t started_ts; /* The checkpoint that this run began with. */
    uint64_t ahead_ts;   /* The newest that an earlier run or a snapshot has applied to any table. */
    uint64_t applied_ts;
    int64_t save_due_ms;
    int64_t quiet_since_ms; /* The checkpoint has stood still since then; 0 while it moves. */
    int64_t ping_due_ms;

    Census *census;
    Topology *topology;
    GHashTable *spans;             /* By name. */
    GHashTable *spans_by_folded;   /* A GPtrArray each. */
    GHashTable *spans_by_database; /* A set each, by the start of their folded names. */
    GHashTable *unwanted_spans;    /* Names that the rules have been asked about. */
    GQueue dropped;                /* Names of spans that may be retired. */
    GHashTable *dispatchers;       /* By id. */
    GHashTable *groups;            /* The same, by key. */
    GHashTable *active;            /* Those that are behind, or that hold rows. */
    GHashTable *gated;             /* Those that wait for the horizon to move. */
    GPtrArray *touched;
    GQueue ready;
    GQueue retrying;
    unsigned retry_count;
    bool retried_last;
    uint64_t pending_bytes;
    Splits *splits; /* NULL until it flows. */

    Dispatcher *ddl;
    Barriers *barriers;
    OnlineChange *online;    /* NULL without online-ddl. */
    GHashTable *done_ddls;   /* Positions above the checkpoint. */
    GQueue planned;          /* SavedDdl that the stream has not come to. */
    guint planned_count;     /* Those, and the planned barriers. */
    GQueue resting_barriers; /* They met a lock. */
    uint64_t barrier_bytes;
    bool barriers_changed;
    struct Shards *shards; /* NULL unless tables may be merged. */

    GHashTable *copying; /* Spans, each with the Table of its last keyed range, or NULL. */
    GQueue copy_order;   /* The same, those that are begun first. */
    GPtrArray *range_copies;
    bool copies_changed;
    char *copy_fault; /* Why a range cannot be read just now. */
    uint64_t rows_expected;
    uint64_t rows_copied;
};

static inline int64_t feed_now_ms(const Feed *feed) {
    return process_now_ms(feed->process);
}

/* Unique among the runs of this appliance, so that an answer to an earlier one is never taken. */
uint64_t feed_new_id(void);

/* `must_move`: the last run found another server at the source's address. */
Feed *feed_start(Process *process, uint32_t index, const Pb__Changefeed *definition, bool must_move,
                 GAsyncQueue *finished, Crew *crew, GError **error);
/* Gives a deputy its sink. */
bool feed_open_sink_behind(Feed *feed, Slice fence, GError **error);
/* Only once it has ended and its jobs have come back. */
void feed_free(Feed *feed);
/* Takes over `error`, which is NULL for a changefeed that is finished. The first call counts. */
void feed_end(Feed *feed, GError *error);

/* Fills in the owner and starts the job. */
void feed_start_job(Feed *feed, Worker *worker, Job *job);
void feed_on_located(Feed *feed, const Pb__Located *located);
void feed_on_link(Feed *feed, Role peer);
void feed_on_tick(Feed *feed);
void feed_on_turn(Feed *feed);

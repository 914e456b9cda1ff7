/* The ways of turning a window's rows into statements. */
#pragma once

#include "sinks/mysql/plan.h"
#include "sinks/mysql/session.h"

/* A row, and how to write it. */
typedef struct Change {
    const uint8_t *row;
    Plan *plan;
} Change;

/* A transaction that fails is tried again in a later manner, whose errors say more. */
typedef enum {
    MANNER_FASTEST,
    MANNER_WITHOUT_BINLOG,
    MANNER_ONE_BY_ONE, /* A statement for each row, so that an error names the row. */
} Manner;

typedef struct {
    Session *session;
    Window *window;
    Manner manner;
    bool reads_warnings;       /* Also for tables that have given none so far. */
    bool is_strict;            /* Also for tables that need no strict sql_mode. */
    bool is_last_try;          /* A failure will not be tried again in a later manner. */
    const Plan *guarded;       /* Its table has been found as planned, and is locked. */
    const Change *lone_change; /* The one at hand, where each has statements of its own. */
} Writer;

/* Rows of one table, each as it is to be. */
typedef struct {
    Writer *writer;
    Plan *plan;
    const Slice *images;
    size_t count;
    uint64_t ts; /* To blame. */
    bool overwrites;
    bool is_copied;
} RowList;

static inline Row change_row(const Change *change) {
    Slice bytes = slice_of(change->row, SIZE_MAX); /* It was read once, so it is whole. */
    Row row = {0};
    row_next(&bytes, &row);
    return row;
}

/* Whether a row may be missing or there already, and is then simply overwritten. A table without transactions
 * keeps what a failed attempt wrote, so it always may. */
static inline bool writer_overwrites(const Writer *writer, const Plan *plan) {
    return writer->session->sink->safe_mode || plan->table->overwrites ||
           (!plan->catalog->is_transactional && plan->identity_size > 0);
}

/* For a statement that stores no value. */
static inline Statement writer_statement(const Writer *writer, const Plan *plan, uint64_t ts) {
    return (Statement){
        .window = writer->window, .table = plan->table, .ts = ts, .change = writer->lone_change};
}

/* For one that does. */
static inline Statement writer_storing_statement(const Writer *writer, Plan *plan, uint64_t ts) {
    Statement statement = writer_statement(writer, plan, ts);
    statement.stores_in = plan;
    statement.shows_warnings = writer->reads_warnings || plan->has_warned;
    return statement;
}

/* For an error that came up while these rows were being encoded. */
static inline void writer_blame(const Writer *writer, const Plan *plan, uint64_t ts) {
    if (!batch_has_failed(writer->session->batch))
        window_blame(writer->window, plan->table, ts);
}

bool session_queue_mode(Session *session, bool is_strict, bool check_foreign_keys, GError **error);
/* Queues the session settings that the plan's next statement needs. */
bool writer_set_up(Writer *writer, const Plan *plan, bool check_foreign_keys, GError **error);

/* Any rows, each table's as their net effect where that can be. */
bool write_changes(Writer *writer, const Change *changes, size_t count, GError **error);
bool change_can_be_compacted(const Change *change);
/* Any rows, in their order. */
bool write_in_order(Writer *writer, const Change *changes, size_t count, GError **error);
/* Rows with full images and one compactable plan, as their net effect. */
bool write_compacted(Writer *writer, const Change *changes, size_t count, GError **error);
/* The first change, of a system-versioned table and already read into its plan, and any that go with it.
 * Returns how many it took, or 0. */
size_t write_versioned(Writer *writer, const Change *changes, size_t count, bool follows_insert,
                       GError **error);

/* Both take full images, and pick the fastest shape. An update must find its row, and changes only `written`.
 */
bool write_inserts(const RowList *list, GError **error);
bool write_updates(const RowList *list, ColumnMask written, GError **error);
/* Ends a statement that stores `count` of the list's rows. */
bool row_list_end_statement(const RowList *list, Expectation expect, size_t count, GError **error);

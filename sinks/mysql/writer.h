/* The two ways of turning a window's rows into statements. */
#pragma once

#include "sinks/mysql/plan.h"
#include "sinks/mysql/session.h"

/* A row, and how to write it. */
typedef struct {
    const uint8_t *row;
    Plan *plan;
} Change;

typedef struct {
    Session *session;
    Window *window;
    bool one_by_one; /* A statement for each row, so that an error names the row. */
} Writer;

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

static inline Statement writer_statement(const Writer *writer, const Plan *plan, uint64_t ts) {
    return (Statement){.window = writer->window, .table = plan->table, .ts = ts};
}

/* For an error that came up while these rows were being encoded. */
static inline void writer_blame(const Writer *writer, const Plan *plan, uint64_t ts) {
    if (!batch_has_failed(writer->session->batch))
        window_blame(writer->window, plan->table, ts);
}

/* Queues the session settings that the plan's next statement needs. */
bool writer_set_up(Writer *writer, const Plan *plan, bool check_foreign_keys, GError **error);

/* Any rows, in their order. */
bool write_in_order(Writer *writer, const Change *changes, size_t count, GError **error);
/* Rows with full images and one compactable plan, as their net effect. */
bool write_compacted(Writer *writer, const Change *changes, size_t count, GError **error);
/* The first change, of a system-versioned table and already read into its plan, and any that go with it.
 * Returns how many it took, or 0. */
size_t write_versioned(Writer *writer, const Change *changes, size_t count, bool follows_insert,
                       GError **error);

/* Sends many statements to a packet and checks what each did. While the server runs one packet, the caller
 * builds the next. */
#pragma once

#include "sinks/mysql/client/db.h"
#include "sinks/mysql/plan.h"

typedef enum {
    EXPECT_ANYTHING,
    EXPECT_PROGRESS,       /* Moves `rows` progress rows; if not, someone else has. */
    EXPECT_ROWS,           /* Inserts, updates or deletes `rows` rows. */
    EXPECT_DUPLICATES,     /* An upsert that finds all its `rows` rows, which are at least two. */
    EXPECT_SAME_GENERATED, /* A query for generated values unlike the source's finds none. */
    EXPECT_SAME_TABLE,     /* A query for what has changed since the table was read finds nothing. */
    EXPECT_EVENT_ROW,      /* A query for a row that a BINLOG statement wrote finds it. */
} Expectation;

typedef struct {
    Expectation expect;
    uint64_t rows;
    /* The plan whose values it stores, if any. Its warnings are then read, or else must not occur. */
    Plan *stores_in;
    bool shows_warnings;
    Plan *guards; /* It is a SHOW CREATE TABLE, which must still show what this plan was made for. */
    /* Whom to blame; each may be missing. */
    Window *window;
    const SinkTable *table;
    uint64_t ts;
    const struct Change *change;
    /* Filled in by the batch */
    bool is_show_warnings;
    size_t start;
    size_t end;
} Statement;

typedef struct Batch Batch;

Batch *batch_new(Db *db);
void batch_free(Batch *batch);

/* Append one statement's text to this, then call batch_end_statement. */
Buffer *batch_sql(Batch *batch);
/* The size at which a statement that takes any number of rows should take no more. */
size_t batch_statement_goal(const Batch *batch);
bool batch_statement_is_full(const Batch *batch);

/* An error may be that of any earlier statement. After one, call batch_abandon. */
bool batch_end_statement(Batch *batch, Statement statement, GError **error);
bool batch_add(Batch *batch, const char *sql, GError **error);
/* While set, the server itself stops at a wrong number of rows, so a COMMIT may follow in the packet.
 * Warnings are left to a strict sql_mode, and only EXPECT_PROGRESS and EXPECT_ROWS can be used. */
void batch_enforce(Batch *batch, bool is_enforced);
/* Ends the packet here. */
bool batch_send(Batch *batch, GError **error);
/* Waits until every statement has run. The connection is then free for queries. */
bool batch_finish(Batch *batch, GError **error);
/* Whether the last error was an earlier statement's, which has then been blamed. */
bool batch_has_failed(const Batch *batch);
/* Whether that error was only a warning, which a statement with `shows_warnings` would have read. */
bool batch_has_unread_warning(const Batch *batch);
/* Whether it was a guard's. */
bool batch_has_stale_plan(const Batch *batch);
/* The statement of that error, if it was a duplicate key; else NULL. */
const Statement *batch_duplicate(const Batch *batch);
/* Drops what has not been sent and waits for what has. */
void batch_abandon(Batch *batch);

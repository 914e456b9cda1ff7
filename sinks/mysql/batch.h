/* Sends many statements to a packet and checks what each did. While the server runs one packet, the caller
 * builds the next. */
#pragma once

#include "sinks/mysql/client/db.h"
#include "sinks/sink.h"

typedef enum {
    EXPECT_ANYTHING,
    EXPECT_PROGRESS,       /* Moves `rows` progress rows; if not, someone else has. */
    EXPECT_ROWS,           /* Finds `rows` rows to update or delete. */
    EXPECT_DUPLICATES,     /* An upsert that finds all its `rows` rows, which are at least two. */
    EXPECT_SAME_GENERATED, /* A query for generated values unlike the source's finds none. */
} Expectation;

typedef struct {
    Expectation expect;
    uint64_t rows;
    /* Whom to blame; each may be missing. */
    Window *window;
    const SinkTable *table;
    uint64_t ts;
    /* Filled in by the batch */
    size_t start;
    size_t end;
} Statement;

typedef struct Batch Batch;

Batch *batch_new(Db *db);
void batch_free(Batch *batch);

/* Append one statement's text to this, then call batch_end_statement. */
Buffer *batch_sql(Batch *batch);
/* Whether a statement that takes any number of rows should take no more. */
bool batch_statement_is_full(const Batch *batch);

/* An error may be that of any earlier statement. After one, call batch_abandon. */
bool batch_end_statement(Batch *batch, Statement statement, GError **error);
bool batch_add(Batch *batch, const char *sql, GError **error);
/* Waits until every statement has run. The connection is then free for queries. */
bool batch_finish(Batch *batch, GError **error);
/* Whether the last error was an earlier statement's, which has then been blamed. */
bool batch_has_failed(const Batch *batch);
/* Drops what has not been sent and waits for what has. */
void batch_abandon(Batch *batch);

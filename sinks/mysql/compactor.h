/* Reduces a table's changes to their net effect on each row. Pure, and it allocates only to grow.
 *
 * Rows are told apart by the bytes of their key. Keys that only a collation makes equal need no care, because
 * all deletes go before all inserts. Any other unique value that passes between rows is safe for the same
 * reason: a row whose unique value changes is deleted and inserted. */
#pragma once

#include "sinks/mysql/row_key.h"
#include "sinks/mysql/shapes/column_mask.h"

enum {
    UPDATE_GROUPS_MAX = 8
};

typedef struct {
    Slice before;   /* The row that the table had; no data if none. */
    Slice after;    /* The row that it is to have; no data if none. */
    uint64_t order; /* Roughly the key's. */
    uint32_t hash;
    uint32_t key_size;
    uint32_t key_offset;
    uint8_t group; /* Of an update. */
} NetChange;

/* Apply the three in this order. Each is in key order, which spares the target's B-trees. */
typedef struct {
    GPtrArray *deletes; /* NetChange */
    GPtrArray *updates;
    GPtrArray *inserts;
    /* Updates come in groups, by the columns that they change. One that changes nothing has all. */
    ColumnMask group_columns[UPDATE_GROUPS_MAX];
    int group_count;
    GPtrArray *passers; /* Keys that were taken and given up again, in no order. Nothing need be written. */
} NetEffect;

typedef struct Compactor Compactor;

Compactor *compactor_new(void);
void compactor_free(Compactor *compactor);

void compactor_begin(Compactor *compactor, RowShape shape);
/* Takes a row with full images, and borrows them. False if the row contradicts an earlier one, as a second
 * insert of one key does. */
bool compactor_add(Compactor *compactor, const Row *row);
/* Valid until compactor_begin. With `overwrite`, the table's rows are not trusted: every key that is gone is
 * deleted, and every other is an insert. */
const NetEffect *compactor_finish(Compactor *compactor, bool overwrite);
/* The cells of the identity columns, in the table's order. */
Slice compactor_key(const Compactor *compactor, const NetChange *change);

/* One table as both servers have it in their open snapshots, and the SQL that compares it. */
#pragma once

#include "appliance/migration/endpoints.h"
#include "sinks/mysql/client/table_key.h"

enum {
    SIDE_COUNT = 2 /* Indexed by DbSide. */
};

typedef struct {
    Db *db; /* Borrowed. */
    char *span;
    CatalogTable *table;
    TableKey *key;
    const char *select; /* What a query starts with. */
    char *from;
    Buffer digest;    /* Of the row. */
    Buffer identity;  /* The digest of the source's key; of the row if there is none. */
    Buffer documents; /* A comma before each column that needs a document_digest. */
} TableSide;

typedef struct {
    const Endpoints *endpoints;
    char *database; /* These two are the source's. */
    char *name;
    TableSide sides[SIDE_COUNT];
    GPtrArray *shown_columns; /* The source's CatalogColumns, borrowed. */
    bool has_key;
    bool can_page;          /* Both servers cut the key's ranges at the same rows. */
    GString *column_faults; /* Empty if both have the same columns. */
    unsigned cut_columns;   /* The source's, that a selector cuts. */
    GArray *extracted;      /* The columns that a route adds to the source's rows. */
    GPtrArray *more_shards; /* TablePairs. Their rows count as the source's too. */
} TablePair;

/* Each side that has some of these rows: the target's, or every shard's. */
static inline size_t table_pair_side_count(const TablePair *pair, DbSide which) {
    return which == DB_SOURCE ? 1 + pair->more_shards->len : 1;
}

static inline TableSide *table_pair_side(TablePair *pair, DbSide which, size_t number) {
    return &(number == 0 ? pair : (TablePair *)pair->more_shards->pdata[number - 1])->sides[which];
}

/* Both servers must have the table. */
TablePair *table_pair_read(const Endpoints *endpoints, Db *source, Db *target, const char *span,
                           GError **error);
void table_pair_free(TablePair *pair);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TablePair, table_pair_free)

/* Takes over another shard of the same target table. False if the two cannot be compared as one, since their
 * columns differ. */
bool table_pair_add_shard(TablePair *pair, TablePair *shard);

/* A column that a selector cuts is neither compared nor written. */
bool table_pair_cuts(const TablePair *pair, const CatalogColumn *column);

/* Changes whenever a cursor would lose its meaning. The caller frees it. */
char *table_pair_signature(TablePair *pair);

/* Puts the next chunk's condition into `where`, and where it ends into `end`, which stays empty for the last.
 * An empty `cursor` is the start. */
bool table_pair_next_chunk(TablePair *pair, Slice cursor, uint64_t row_limit, Buffer *where, Buffer *end,
                           GError **error);

/* Runs a query on each server at the same time. The caller frees the results, also after an error. */
bool table_pair_query(TablePair *pair, const Buffer sql[SIDE_COUNT], DbRows *results[SIDE_COUNT],
                      GError **error);
/* Fails if the last query got NULL in place of a value too large for the server. */
bool table_side_require_whole_values(const TableSide *side, GError **error);
/* Starts a query whose rows are read as they are fetched. After the last, db_errno tells if it ended well. */
DbRows *table_side_stream(const TableSide *side, Slice sql, GError **error);

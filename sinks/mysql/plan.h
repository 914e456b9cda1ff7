/* How the rows of one source definition go into the target's table. */
#pragma once

#include "sinks/mysql/causality.h"
#include "sinks/mysql/naming.h"
#include "sinks/mysql/shapes/binlog_table.h"
#include "sinks/mysql/value_sql.h"
#include "sinks/sink.h"

typedef struct {
    ValueFormat format; /* Its column is NULL if the target has no such column that SQL can name. */
    bool is_written;    /* Not generated. */
    bool is_zoned;      /* Generated and stored, with a value that may depend on the writer's time zone. */
} PlanColumn;

typedef struct {
    const SinkTable *table;
    char *target; /* The table's, or its stage. */
    bool is_staged;
    bool is_shared;    /* Other shards' rows are where these go. */
    Buffer definition; /* As the rows come. */
    Naming *naming;    /* NULL unless they come without names. The rest is about the rows that it gives. */
    CatalogTable *catalog;
    size_t column_count;
    PlanColumn *columns; /* In the source's order, as are the next three. */
    uint8_t *uses;
    Cell *before; /* Room for a row's cells. */
    Cell *after;
    size_t identity_size; /* How many columns tell rows apart; 0 for a keyless table. */
    bool has_own_columns; /* The target has columns that the rows lack, which a REPLACE would reset. */
    bool has_zoned_columns;
    bool is_compactable;
    /* The column types are the source's, so no value can be bent. It may then be written in a lax sql_mode,
     * which such values as an ENUM's error member need. */
    bool is_exact;
    bool has_json;
    bool has_warned;      /* The target has given a warning for its rows. */
    int64_t lanes_due_us; /* No lanes before then. */
    GArray *keys;         /* UniqueKey */
    /* Those whose values mean the same as text. They and the next are by the source's order. */
    ColumnMask text_columns;
    ColumnMask always_written; /* Left out of an update, they would take the target's time. */
    BinlogTable *binlog;       /* NULL if its rows cannot go as events. */
    /* The table, for a statement that lists many keys. Left to itself the server may scan it all, and so wait
     * for locks on other rows. */
    char *table_by_key;
    /* " AND v<=>v", or "". Both servers may scan despite FORCE INDEX if a DELETE reads only the key. */
    char *beyond_key;
    char *column_names; /* "a,b" */
    char *column_list;  /* " INTO t (a,b) " */
    char *upsert_tail;  /* " ON DUPLICATE KEY UPDATE ..." */

    /* Empty unless it is shared */
    Buffer shown_definition;
    bool is_stale;        /* The table is no longer as shown. */
    Buffer filler_names;  /* ",c,d": other shards' columns that an insert must fill. */
    Buffer filler_values; /* ",0,''" */
    Buffer row_order;     /* " ORDER BY ...", to choose among the rows that a change could mean. */
} Plan;

/* Reads the target's catalog unless the table has the plan cached. The table owns it. */
Plan *plan_for(Session *session, SinkTable *table, Slice definition, bool is_staged, GError **error);
/* None may be in use. */
void plans_forget(SinkTable *table);
/* For how long the table has been held up by this duplicate key, and no other. */
int64_t table_doubts_for_us(const SinkTable *table, const char *key);

/* A copy with room for cells of its own, for another thread. It borrows all else. */
Plan *plan_twin(const Plan *plan);
void plan_twin_free(Plan *twin);

static inline TableKeys plan_keys(const Plan *plan) {
    return (TableKeys){
        {plan->column_count, plan->uses}, (const UniqueKey *)(void *)plan->keys->data, plan->keys->len};
}

/* What a configuration's dispatchers say about topics and partitions. The first that matches a table's name
 * on the source counts; one that only renames is passed over. Pure, and any thread may use it. */
#pragma once

#include "proto/message.h"

typedef enum {
    PARTITION_BY_TABLE,
    PARTITION_BY_KEY,
    PARTITION_BY_COLUMNS,
    PARTITION_BY_TS,
} PartitionKind;

typedef struct {
    PartitionKind kind;
    const char *index; /* Empty for the primary key. */
    char *const *columns;
    size_t column_count;
} PartitionRule;

typedef struct Dispatch Dispatch;

/* `config` may be NULL. It keeps no pointer. */
Dispatch *dispatch_new(const Pb__Config *config, const char *default_topic, GError **error);
void dispatch_free(Dispatch *dispatch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dispatch, dispatch_free)

/* The caller frees it. An empty `table` stands for the database itself. */
char *dispatch_topic(const Dispatch *dispatch, const char *database, const char *table);
/* Its texts stay the dispatch's. */
PartitionRule dispatch_partition_rule(const Dispatch *dispatch, const char *database, const char *table);

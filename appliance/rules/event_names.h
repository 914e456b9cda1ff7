/* The kinds of change that an event filter's ignore-event can name. */
#pragma once

#include <stdint.h>

/* A set of the kinds below. A DDL may be of several. */
typedef uint64_t EventSet;

typedef enum {
    EVENT_INSERT,
    EVENT_UPDATE,
    EVENT_DELETE,
    EVENT_ANY_DDL,
    EVENT_CREATE_DATABASE,
    EVENT_ALTER_DATABASE,
    EVENT_DROP_DATABASE,
    EVENT_CREATE_TABLE,
    EVENT_ALTER_TABLE,
    EVENT_DROP_TABLE,
    EVENT_TRUNCATE_TABLE,
    EVENT_RENAME_TABLE,
    EVENT_CREATE_VIEW,
    EVENT_DROP_VIEW,
    EVENT_ADD_COLUMN,
    EVENT_DROP_COLUMN,
    EVENT_MODIFY_COLUMN,
    EVENT_SET_DEFAULT,
    EVENT_ADD_INDEX,
    EVENT_DROP_INDEX,
    EVENT_RENAME_INDEX,
    EVENT_INDEX_VISIBILITY,
    EVENT_ADD_PRIMARY_KEY,
    EVENT_DROP_PRIMARY_KEY,
    EVENT_ADD_FOREIGN_KEY,
    EVENT_DROP_FOREIGN_KEY,
    EVENT_ADD_PARTITION,
    EVENT_DROP_PARTITION,
    EVENT_TRUNCATE_PARTITION,
    EVENT_EXCHANGE_PARTITION,
    EVENT_REORGANIZE_PARTITION,
    EVENT_PARTITION_BY,
    EVENT_REMOVE_PARTITIONING,
    EVENT_TABLE_CHARSET,
    EVENT_TABLE_COMMENT,
    EVENT_AUTO_INCREMENT,
    EVENT_SEVERAL_CHANGES,
    EVENT_TIDB_ONLY, /* Never in a binlog. */
} EventKind;

#define EVENT_BIT(kind) ((EventSet)1 << (kind))

/* What a name stands for, whatever its case; 0 if it is unknown. */
EventSet event_names_parse(const char *name);
/* Every valid name, and then NULL. */
const char *const *event_names_list(void);

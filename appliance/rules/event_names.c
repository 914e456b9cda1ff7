#include "appliance/rules/event_names.h"

#include "appliance/rules/ddl_events.h"

#define CONSTRAINT_EVENTS                                                                                    \
    (EVENT_BIT(EVENT_ADD_INDEX) | EVENT_BIT(EVENT_ADD_PRIMARY_KEY) | EVENT_BIT(EVENT_ADD_FOREIGN_KEY) |      \
     EVENT_BIT(EVENT_ADD_CHECK))
#define PARTITION_EVENTS                                                                                     \
    (EVENT_BIT(EVENT_DROP_PARTITION) | EVENT_BIT(EVENT_TRUNCATE_PARTITION) |                                 \
     EVENT_BIT(EVENT_EXCHANGE_PARTITION) | EVENT_BIT(EVENT_REORGANIZE_PARTITION) |                           \
     EVENT_BIT(EVENT_REBUILD_PARTITION) | EVENT_BIT(EVENT_COALESCE_PARTITION))
/* What may lose data, or break those who read the table. */
#define INCOMPATIBLE_EVENTS                                                                                  \
    (CONSTRAINT_EVENTS | PARTITION_EVENTS | EVENT_BIT(EVENT_DROP_DATABASE) | EVENT_BIT(EVENT_DROP_TABLE) |   \
     EVENT_BIT(EVENT_TRUNCATE_TABLE) | EVENT_BIT(EVENT_RENAME_TABLE) | EVENT_BIT(EVENT_DROP_COLUMN) |        \
     EVENT_BIT(EVENT_RENAME_COLUMN) | EVENT_BIT(EVENT_SET_DEFAULT) | EVENT_BIT(EVENT_DROP_INDEX) |           \
     EVENT_BIT(EVENT_RENAME_INDEX) | EVENT_BIT(EVENT_DROP_PRIMARY_KEY) | EVENT_BIT(EVENT_TABLE_CHARSET) |    \
     EVENT_BIT(EVENT_TABLE_ENGINE))
#define NO_EVENT EVENT_BIT(EVENT_TIDB_ONLY)

static const struct {
    const char *name;
    EventSet events;
} known[] = {
    {"all", DML_EVENTS | EVENT_BIT(EVENT_ANY_DDL)},
    {"all dml", DML_EVENTS},
    {"all ddl", EVENT_BIT(EVENT_ANY_DDL)},
    {"insert", EVENT_BIT(EVENT_INSERT)},
    {"update", EVENT_BIT(EVENT_UPDATE)},
    {"delete", EVENT_BIT(EVENT_DELETE)},
    {"create database", EVENT_BIT(EVENT_CREATE_DATABASE)},
    {"create schema", EVENT_BIT(EVENT_CREATE_DATABASE)},
    {"alter database", EVENT_BIT(EVENT_ALTER_DATABASE)},
    {"alter schema", EVENT_BIT(EVENT_ALTER_DATABASE)},
    {"modify schema charset and collate", EVENT_BIT(EVENT_ALTER_DATABASE)},
    {"drop database", EVENT_BIT(EVENT_DROP_DATABASE)},
    {"drop schema", EVENT_BIT(EVENT_DROP_DATABASE)},
    {"create table", EVENT_BIT(EVENT_CREATE_TABLE)},
    {"alter table", EVENT_BIT(EVENT_ALTER_TABLE)},
    {"drop table", EVENT_BIT(EVENT_DROP_TABLE)},
    {"truncate table", EVENT_BIT(EVENT_TRUNCATE_TABLE)},
    {"rename table", EVENT_BIT(EVENT_RENAME_TABLE)},
    {"create view", EVENT_BIT(EVENT_CREATE_VIEW)},
    {"drop view", EVENT_BIT(EVENT_DROP_VIEW)},
    {"add column", EVENT_BIT(EVENT_ADD_COLUMN)},
    {"drop column", EVENT_BIT(EVENT_DROP_COLUMN)},
    {"modify column", EVENT_BIT(EVENT_MODIFY_COLUMN)},
    {"set default value", EVENT_BIT(EVENT_SET_DEFAULT)},
    {"create index", EVENT_BIT(EVENT_ADD_INDEX)},
    {"add index", EVENT_BIT(EVENT_ADD_INDEX)},
    {"drop index", EVENT_BIT(EVENT_DROP_INDEX)},
    {"rename index", EVENT_BIT(EVENT_RENAME_INDEX)},
    {"alter index visibility", EVENT_BIT(EVENT_INDEX_VISIBILITY)},
    {"add primary key", EVENT_BIT(EVENT_ADD_PRIMARY_KEY)},
    {"drop primary key", EVENT_BIT(EVENT_DROP_PRIMARY_KEY)},
    {"add foreign key", EVENT_BIT(EVENT_ADD_FOREIGN_KEY)},
    {"drop foreign key", EVENT_BIT(EVENT_DROP_FOREIGN_KEY)},
    {"add table partition", EVENT_BIT(EVENT_ADD_PARTITION)},
    {"drop table partition", EVENT_BIT(EVENT_DROP_PARTITION)},
    {"truncate table partition", EVENT_BIT(EVENT_TRUNCATE_PARTITION)},
    {"exchange table partition", EVENT_BIT(EVENT_EXCHANGE_PARTITION)},
    {"reorganize table partition", EVENT_BIT(EVENT_REORGANIZE_PARTITION)},
    {"alter table partitioning", EVENT_BIT(EVENT_PARTITION_BY)},
    {"remove table partitioning", EVENT_BIT(EVENT_REMOVE_PARTITIONING)},
    {"modify table charset and collate", EVENT_BIT(EVENT_TABLE_CHARSET)},
    {"modify table comment", EVENT_BIT(EVENT_TABLE_COMMENT)},
    {"rebase auto id", EVENT_BIT(EVENT_AUTO_INCREMENT)},
    {"multi schema change", EVENT_BIT(EVENT_SEVERAL_CHANGES)},
    {"rename column", EVENT_BIT(EVENT_RENAME_COLUMN)},
    {"modify constraint", CONSTRAINT_EVENTS},
    {"modify storage engine", EVENT_BIT(EVENT_TABLE_ENGINE)},
    {"rebuild table partition", EVENT_BIT(EVENT_REBUILD_PARTITION)},
    {"coalesce table partition", EVENT_BIT(EVENT_COALESCE_PARTITION)},
    {"incompatible ddl changes", INCOMPATIBLE_EVENTS},
    {"none", NO_EVENT},
    {"none dml", NO_EVENT},
    {"none ddl", NO_EVENT},
    {"split table partition", NO_EVENT},
    {"recover table", NO_EVENT},
    {"recover schema", NO_EVENT},
    {"alter ttl info", NO_EVENT},
    {"alter ttl remove", NO_EVENT},
};

EventSet event_names_parse(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_ascii_strcasecmp(known[i].name, name) == 0)
            return known[i].events;
    }
    return 0;
}

const char *const *event_names_list(void) {
    static const char *names[G_N_ELEMENTS(known) + 1];
    static gsize filled;
    if (g_once_init_enter(&filled)) {
        for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
            names[i] = known[i].name;
        g_once_init_leave(&filled, 1);
    }
    return names;
}

EventSet event_names_parse_all(char *const *names, size_t count) {
    EventSet events = 0;
    for (size_t i = 0; i < count; i++)
        events |= event_names_parse(names[i]);
    return events;
}

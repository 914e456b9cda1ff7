/* A query event: a statement's text and the session that it ran in. */
#pragma once

#include "appliance/sources/mysql/binlog_event.h"
#include "appliance/sources/mysql/ddl_scanner.h"
#include "proto/message.h"

enum {
    QUERY_SETTINGS_MAX = 16
};

typedef struct {
    const char *name;
    uint64_t value;
} QuerySetting;

typedef struct {
    Slice text;
    char database[UINT8_MAX + 1];
    char time_zone[UINT8_MAX + 1];
    int64_t time_us;
    uint64_t sql_mode;
    uint32_t client_collation;
    uint32_t connection_collation;
    uint32_t server_collation;
    QuerySetting settings[QUERY_SETTINGS_MAX];
    size_t setting_count;
    bool is_tentative; /* The start or the rollback of an ALTER that MariaDB logs in two phases. */
} QueryEvent;

/* The text is borrowed from the event or, if that is compressed, from `scratch`. */
bool query_event_read(const BinlogEvent *event, bool is_mariadb, Buffer *scratch, QueryEvent *query,
                      GError **error);

/* Fills in all but the source's own time zone, and appends the packed message. */
void query_event_pack_ddl(const QueryEvent *query, const ScannedStatement *statement, Pb__Ddl ddl,
                          Buffer *out);

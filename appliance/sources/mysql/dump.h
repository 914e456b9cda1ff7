/* Receives a server's binlog as raw events. Once a dump has started, its connection serves nothing else. */
#pragma once

#include "appliance/sources/mysql/gtid.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    Db *db;
    size_t unread_bytes; /* Known to have arrived. */
#ifndef MARIADB_PACKAGE_VERSION
    MYSQL_RPL stream;
#endif
} Dump;

bool dump_from_file(Dump *dump, Db *db, const char *file, uint64_t offset, GError **error);
/* The first event is a rotate event that names the oldest file with a transaction outside the set. */
bool dump_after_gtids(Dump *dump, Db *db, const GtidSet *gtids, GError **error);

/* Waits for an event, which is lent until the next call. An idle server sends heartbeats, so long silence
 * counts as a lost connection. */
bool dump_next(Dump *dump, Slice *event, GError **error);
/* Whether dump_next would have to wait. */
bool dump_is_dry(Dump *dump);

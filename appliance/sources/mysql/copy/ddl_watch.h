/* Reads a binlog in steps, for its DDL. */
#pragma once

#include "proto/message.h"
#include "sinks/mysql/client/db.h"

typedef struct DdlWatch DdlWatch;

/* Borrows the address and the folder. */
DdlWatch *ddl_watch_new(const DbAddress *address, const Pb__Mark *start, const char *spool_folder,
                        GError **error);
void ddl_watch_free(DdlWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DdlWatch, ddl_watch_free)

/* Reads up to where `db` says that the binlog ends now. Returns the Ddl messages since the last call. */
GPtrArray *ddl_watch_catch_up(DdlWatch *watch, Db *db, GError **error);
/* How far it has read. The caller frees the mark. */
Pb__Mark *ddl_watch_mark(const DdlWatch *watch);

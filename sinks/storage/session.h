/* What one of the collector's threads writes with. */
#pragma once

#include "sinks/storage/outbox.h"

typedef struct {
    Sink *sink;
    const StorageSettings *settings;
    Journal *journal;
    Outbox *outbox;
    ObjectStore *store;
    Encoder encoder;
    /* The steps of one DDL come to one session, one after the other. */
    Position ddl_position;
    uint64_t next_ddl_version;
} StorageSession;

/* For SinkOps, in rows.c and ddl.c */
bool storage_write(void *session, Window *const *windows, size_t count, bool commit, GError **error);
bool storage_wants_ddl(const Pb__Ddl *ddl);
bool storage_run_ddl(void *session, DdlWork *work, GError **error);

/* Holds records whose fate is not known yet, such as an open transaction's rows: a few megabytes in memory,
 * the rest in an unlinked file. Nothing here outlives the process, since the source can be read again. */
#pragma once

#include "proto/buffer.h"
#include "proto/error.h"

typedef struct Spool Spool;

/* `folder` is borrowed. */
Spool *spool_new(const char *folder);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* Adds one record, made of the two parts. */
bool spool_add(Spool *spool, Slice head, Slice body, GError **error);
uint64_t spool_size(const Spool *spool);
/* Goes back to an earlier spool_size. */
void spool_truncate(Spool *spool, uint64_t size);
/* For a spool that may wait long: gives up nearly all its memory. */
bool spool_park(Spool *spool, GError **error);

/* Lends the record at *offset until the next call, and moves *offset on. Stop at spool_size. */
bool spool_read(Spool *spool, uint64_t *offset, Slice *record, GError **error);

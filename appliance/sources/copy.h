/* What the initial copy asks of a source. The calls block, so each runs on a thread of its own. */
#pragma once

#include "appliance/sources/mysql/spool.h"
#include "proto/message.h"

/* Reads the definitions of the databases, sequences, tables, routines and views that the request's rules
 * want, as of one mark, which it returns in *start, while the source takes writes and DDL. Triggers and
 * events are left out. The caller frees both messages. */
Pb__Schema *source_survey(const Pb__Locate *request, const char *spool_folder, Pb__Mark **start,
                          GError **error);

/* Keeps its connections between ranges. For one thread at a time. */
typedef struct RangeReader RangeReader;

RangeReader *range_reader_new(const char *uri, GError **error);
void range_reader_free(RangeReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RangeReader, range_reader_free)

/* Reads what `request` asks for from one snapshot, at the source's own pace, into `pieces`. Each record there
 * is a few megabytes of typed rows: ROW_INSERT with ROW_COPIED, at position_end_of(snapshot_ts).
 * A table that does not exist is left out; the DDL that removed it is at or before the snapshot's ts.
 * RF_ERROR_LOCKED means that a lock or a DDL was in the way. After any error, free the reader. */
Pb__CopyRange *range_reader_read(RangeReader *reader, const Pb__CopyRead *request, Spool *pieces,
                                 GError **error);

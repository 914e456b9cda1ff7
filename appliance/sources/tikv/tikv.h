/* A TiDB cluster as a source. Each call does what its namesake in source.h or copy.h says.
 * Marks are made by tso_mark. A start position is a TSO in decimal, after which the changes begin. */
#pragma once

#include "appliance/sources/copy.h"
#include "appliance/sources/source.h"

Pb__Mark *tikv_locate(const Pb__Locate *locate, uint64_t *end_ts, GError **error);
void tikv_follow(const char *uri, const Pb__Mark *after, const char *spool_folder, const StreamOutput *output,
                 GError **error);
Pb__Located *tikv_plan_splits(const Pb__Locate *request, GError **error);
Pb__Schema *tikv_survey(const Pb__Locate *request, Pb__Mark **start, GError **error);

typedef struct TikvReader TikvReader;

TikvReader *tikv_reader_new(const char *uri, GError **error);
void tikv_reader_free(TikvReader *reader);
Pb__CopyRange *tikv_reader_read(TikvReader *reader, const Pb__CopyRead *request, Spool *pieces,
                                GError **error);

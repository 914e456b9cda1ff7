/* Asks a changefeed's sources which other shard has a key or a name. It blocks, and is for a worker's thread.
 */
#pragma once

#include "proto/shard.pb-c.h"
#include "sinks/sink_help.h"

/* `source_id` is empty where the changefeed has one source. The caller frees it. */
char *rivals_name(const char *source_id, const char *span);

/* As SinkHelp's find_rival. It fails only if it found none, and some source could not be asked. */
bool rivals_find(const Pb__Changefeed *definition, const SinkTable *table, const GArray *keys, Rival *rival,
                 GError **error);

/* Appends a ShardName for each table of another source that goes to `target` now. Fails unless every such
 * source can tell. */
bool rivals_find_namesakes(const Pb__Changefeed *definition, const char *target, GPtrArray *names,
                           GError **error);

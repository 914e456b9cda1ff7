/* Asks a changefeed's sources which other shard has a key. It blocks, and is for a worker's thread. */
#pragma once

#include "sinks/sink_help.h"

/* `source_id` is empty where the changefeed has one source. The caller frees it. */
char *rivals_name(const char *source_id, const char *span);

/* As SinkHelp's find_rival. It fails only if it found none, and some source could not be asked. */
bool rivals_find(const Pb__Changefeed *definition, const SinkTable *table, const GArray *keys, Rival *rival,
                 GError **error);

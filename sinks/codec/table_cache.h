/* Keeps what a codec has prepared for a table in SinkTable.cache, for as long as its definition stays. */
#pragma once

#include "sinks/codec/codec.h"
#include "sinks/sink.h"

/* What CodecOps.add_row takes for these rows. It is valid until the next call for the same SinkTable. */
void *table_cache_get(const Codec *codec, const RunTable *table, GError **error);

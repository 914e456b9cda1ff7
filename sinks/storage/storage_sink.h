/* file:// and s3://: CSV or canal-json files in TiCDC's layout.
 *
 * `write` only gathers rows. A checkpoint makes them durable, and each step of it may trail the one before
 * but never leads it: data files, index files, the journal, the checkpoint, `metadata`. */
#pragma once

#include "sinks/sink.h"

Sink *storage_sink_open(const Pb__Changefeed *definition, const char *data_dir, GError **error);

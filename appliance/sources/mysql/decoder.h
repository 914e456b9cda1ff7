/* Turns a binlog's events into chunks and marks. It does no network I/O, so it can be fed from anywhere. */
#pragma once

#include "appliance/sources/mysql/server_facts.h"
#include "appliance/sources/source.h"

typedef struct Decoder Decoder;

/* Reads from the mark `from`, or from its oldest prepared transaction, and delivers what follows `after_ts`.
 * Borrows `server`, `spool_folder` and `output`. */
Decoder *decoder_new(const ServerFacts *server, const Pb__Mark *from, uint64_t after_ts,
                     const char *spool_folder, const StreamOutput *output, GError **error);
void decoder_free(Decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

/* The ts from which the server must send. */
uint64_t decoder_first_ts(const Pb__Mark *from);

/* Takes one event, with its header and checksum. An error names the position. */
bool decoder_feed(Decoder *decoder, Slice bytes, GError **error);

/* Whether there is progress that has not been delivered. */
bool decoder_has_news(const Decoder *decoder);
bool decoder_flush(Decoder *decoder, GError **error);

/* The last point between transactions that it has passed. The caller frees the mark. */
uint64_t decoder_ts(const Decoder *decoder);
Pb__Mark *decoder_mark(const Decoder *decoder);
/* Whether the format event of the file that it is in has come. */
bool decoder_has_format(const Decoder *decoder);

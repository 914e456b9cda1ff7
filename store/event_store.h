/* The event store: RocksDB holding the chunks of each stream under (stream, span, last ts, last ordinal).
 * Writes reach the kernel at once and the disk later, so a crash of the machine may lose a tail, but never
 * a middle: the puller reads that tail again. Not thread-safe. */
#pragma once

#include "proto/chunk.h"
#include "proto/message.h"

typedef struct EventStore EventStore;
/* What one changefeed has pulled from its source. */
typedef struct Stream Stream;

EventStore *event_store_open(const char *path, GError **error);
void event_store_close(EventStore *store);

/* The stream of that name, if it holds everything after `checkpoint`; otherwise a new, empty one takes its
 * place, and the old one must not be used again. */
Stream *event_store_stream(EventStore *store, const char *name, const Pb__Mark *checkpoint, bool *is_new,
                           GError **error);

uint64_t event_store_memory_bytes(EventStore *store);
/* Starts writing the write buffers out. */
void event_store_flush(EventStore *store);
/* Starts to reclaim the disk if enough of it lies behind the checkpoints. */
void event_store_collect_garbage(EventStore *store);

/* Everything up to here is in the stream. */
const Pb__Mark *stream_resolved(const Stream *stream);

/* Deletes all above the resolved mark. Call it before each new read of the source, which may cut its chunks
 * differently from the last. */
bool stream_rewind(Stream *stream, GError **error);
/* Stores the chunks and, unless it is NULL, the mark that covers them and all before, in one write. */
bool stream_append(Stream *stream, Slice chunks, const Pb__Mark *resolved, GError **error);

/* Lists spans with their newest resolved ts: all that have rows after `after_ts`, or only those that have
 * had new ones since the last call of either. The names are valid until the stream next changes. */
void stream_list_spans(Stream *stream, uint64_t after_ts, SpanList *out);
void stream_list_changed_spans(Stream *stream, SpanList *out);

/* Appends chunks to `out`, about scan->limit_bytes of them but at least one if there is one. They hold every
 * row after the scan's positions up to *horizon. A scan from below the floor is an error. */
bool stream_scan(Stream *stream, const Pb__Scan *scan, Buffer *out, Position *horizon, GError **error);

/* Gives up all rows up to `ts`, which must be a durable checkpoint. */
bool stream_raise_floor(Stream *stream, uint64_t ts, GError **error);
/* About how much is stored between the floor and the resolved mark. */
uint64_t stream_backlog_bytes(const Stream *stream);

/* The event store: RocksDB holding chunks under (extent, span, last ts, last ordinal).
 *
 * A stream is an unbroken range of one source's changes, and lives as long as some changefeed has a hold on
 * it. Streams fork and join without moving a chunk, because each is a list of ranges of extents.
 *
 * Writes reach the kernel at once and the disk later, so a crash of the machine may lose a tail, but never
 * a middle: the puller reads that tail again. Not thread-safe. */
#pragma once

#include "proto/chunk.h"
#include "proto/message.h"

typedef struct EventStore EventStore;
typedef struct Stream Stream;
/* One changefeed's claim on all that a stream has after its checkpoint. Holds are stored. */
typedef struct Hold Hold;

EventStore *event_store_open(const char *path, size_t write_buffer_bytes, GError **error);
void event_store_close(EventStore *store);
/* Writes what the calls that take no GError have changed. After a failure, only closing is left. */
bool event_store_commit(EventStore *store, GError **error);

uint64_t event_store_memory_bytes(EventStore *store);
/* About how much the holds keep, each chunk counted once. */
uint64_t event_store_backlog_bytes(EventStore *store);
/* The size of its files. */
uint64_t event_store_disk_bytes(const EventStore *store);
/* Starts writing the write buffers out. */
void event_store_flush(EventStore *store);
/* Starts to reclaim the disk if enough of it lies behind the holds, and sooner above `disk_cap`. */
bool event_store_collect_garbage(EventStore *store, uint64_t disk_cap, GError **error);

/* NULL if that changefeed has none. */
Hold *event_store_find_hold(const EventStore *store, const char *name);
/* The caller frees the list. */
GList *event_store_holds(const EventStore *store);

/* On a new, empty stream that begins at the checkpoint. The name must have no hold yet. */
Hold *hold_new(EventStore *store, const char *name, const Pb__Mark *checkpoint);
/* On a stream that has everything after the checkpoint. The name must have no hold yet. */
Hold *hold_new_on(Stream *stream, const char *name, const Pb__Mark *checkpoint);
/* To a stream that began at a mark of the hold's, and has come at least as far. It takes its past along. */
void hold_move_to(Hold *hold, Stream *ahead);
/* The stream goes with its last hold. */
void hold_release(Hold *hold);

const char *hold_name(const Hold *hold);
Stream *hold_stream(const Hold *hold);
uint64_t hold_ts(const Hold *hold);
/* That of the checkpoint with which it was taken. */
uint64_t hold_origin(const Hold *hold);
/* About how much it keeps, with others or alone. 0 once it has passed the stream's last row. */
uint64_t hold_bytes(const Hold *hold);
/* Whether the checkpoint is of the changefeed that took the hold, and the stream has everything after it. */
bool hold_serves(const Hold *hold, const Pb__Mark *checkpoint);
/* To a durable checkpoint. It goes back only to one that it serves. */
void hold_move(Hold *hold, uint64_t ts);

/* Remembers the URI under which the source has let the changefeed read. Only a digest is stored. */
void hold_admit(Hold *hold, const char *source_uri);
bool hold_admits(const Hold *hold, const char *source_uri);
/* The same for a URI that is known only by its digest. */
uint64_t hold_uri_digest(uint64_t origin, const char *source_uri);
bool hold_admits_digest(const Hold *hold, uint64_t digest);

/* Moves the holds, which must be some but not all of one stream's, to a new stream that has the same past. */
Stream *stream_fork(const GPtrArray *holds);
/* Whether `ahead` has reached the mark, leaves no gap, and has exactly the rows that a reading from there
 * would get. The caller must know that both are of the same server. */
bool stream_continues(const Stream *ahead, const Pb__Mark *end);
/* The same for a stream's resolved mark, if that stream has skipped nothing either. */
bool stream_may_join(const Stream *stream, const Stream *ahead);
/* Gives its holds, and what `ahead` lacks of its past, to `ahead`, and ends. */
void stream_join(Stream *stream, Stream *ahead);

/* Everything up to here is in the stream. Its origin is not that of any one changefeed. */
const Pb__Mark *stream_resolved(const Stream *stream);
uint64_t stream_floor_ts(const Stream *stream);
/* It has every row of these tables; NULL stands for all. Only a new stream may be given a scope. */
const Pb__Scope *stream_scope(const Stream *stream);
void stream_set_scope(Stream *stream, const Pb__Scope *scope);
const GPtrArray *stream_holds(const Stream *stream);
/* As hold_bytes, for its oldest hold. */
uint64_t stream_backlog_bytes(const Stream *stream);

/* Deletes all above the resolved mark. Call it before each new read of the source, which may cut its chunks
 * differently from the last. */
bool stream_rewind(Stream *stream, GError **error);
/* Stores the chunks and, unless it is NULL, the mark that covers them and all before, in one write. */
bool stream_append(Stream *stream, Slice chunks, const Pb__Mark *resolved, GError **error);
/* Whether it has chunks that no mark covers yet. */
bool stream_has_unresolved(const Stream *stream);

/* Lists spans with their newest resolved ts: all that have rows after `after_ts`, or only those that have
 * had new ones since its last call. The names are valid until the stream next changes. */
void stream_list_spans(const Stream *stream, uint64_t after_ts, SpanList *out);
void stream_list_changed_spans(Stream *stream, SpanList *out);

/* Appends chunks to `out`, about scan->limit_bytes of them at most. They hold every row after the scan's
 * positions up to *horizon, which lies past the earliest of those. A scan from below every hold is an error.
 */
bool stream_scan(Stream *stream, const Pb__Scan *scan, Buffer *out, Position *horizon, GError **error);

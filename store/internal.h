/* What the files of the store share. */
#pragma once

#include "store/event_store.h"
#include "store/garbage.h"
#include "store/keys.h"
#include "store/stream.pb-c.h"

#include <rocksdb/c.h>

struct EventStore {
    char *path;
    rocksdb_t *db;
    rocksdb_options_t *options;
    rocksdb_readoptions_t *reading;
    rocksdb_writeoptions_t *writing;
    rocksdb_writebatch_t *batch;
    Garbage *garbage;
    GHashTable *streams; /* By name. */
    uint32_t last_stream_number;
    Buffer key;
    Buffer value;
};

typedef struct {
    char *name;
    uint64_t written_ts;  /* Of its newest chunk. */
    uint64_t resolved_ts; /* Of its newest chunk that the resolved mark covers. */
    bool is_changed;
} StoredSpan;

struct Stream {
    EventStore *store;
    uint32_t number;
    char *name;
    uint64_t floor_ts;
    Pb__Mark *resolved;
    GHashTable *spans;     /* StoredSpan by name. */
    GPtrArray *unresolved; /* Spans with chunks above the resolved mark. */
    GPtrArray *changed;
    GArray *sizes; /* How many bytes were stored up to which ts, since the floor. */
    uint64_t unresolved_bytes;
    uint64_t backlog_bytes;
};

/* Turns RocksDB's error text, which it frees, into a GError. True if there is none. */
bool store_check(const EventStore *store, char *problem, GError **error);
/* Writes and clears the batch. */
bool store_commit(EventStore *store, GError **error);

Stream *stream_new(EventStore *store, uint32_t number, const Pb__StreamRecord *record);
void stream_free(Stream *stream);
/* Finds the spans that are on disk. */
bool stream_load(Stream *stream, GError **error);
/* Adds the stream's record to the batch. */
void stream_put_record(Stream *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rocksdb_iterator_t, rocksdb_iter_destroy)

static inline Slice iterator_key(const rocksdb_iterator_t *iterator) {
    size_t size = 0;
    const char *data = rocksdb_iter_key(iterator, &size);
    return slice_of(data, size);
}

static inline Slice iterator_value(const rocksdb_iterator_t *iterator) {
    size_t size = 0;
    const char *data = rocksdb_iter_value(iterator, &size);
    return slice_of(data, size);
}

/* False at the end, which iterator_check tells from an error. */
static inline bool iterator_chunk_key(const rocksdb_iterator_t *iterator, ChunkKey *key) {
    return rocksdb_iter_valid(iterator) && chunk_key_read(iterator_key(iterator), key);
}

static inline bool iterator_check(const EventStore *store, const rocksdb_iterator_t *iterator,
                                  GError **error) {
    char *problem = NULL;
    rocksdb_iter_get_error(iterator, &problem);
    return store_check(store, problem, error);
}

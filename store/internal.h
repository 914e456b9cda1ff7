/* What the files of the store share. */
#pragma once

#include "store/event_store.h"
#include "store/garbage.h"
#include "store/keys.h"
#include "store/stream.pb-c.h"

#include <rocksdb/c.h>

struct EventStore {
    char *path;
    size_t write_buffer_bytes;
    rocksdb_t *db;
    rocksdb_options_t *options;
    rocksdb_readoptions_t *reading;
    rocksdb_writeoptions_t *writing;
    rocksdb_writebatch_t *batch;
    Garbage *garbage;
    GHashTable *holds;     /* By name. */
    GHashTable *streams;   /* By number. */
    GHashTable *extents;   /* By number. */
    GArray *ended_extents; /* Numbers that `garbage` has yet to be told. */
    uint32_t last_number;
    bool floors_have_moved; /* The extents' floors and `backlog_bytes` are out of date. */
    uint64_t backlog_bytes;
    Buffer key;
    Buffer value;
};

/* Chunks that were written in order, by one stream. It grows no more once a second stream uses it. */
typedef struct {
    uint32_t number;
    unsigned uses;
    uint64_t floor_ts; /* No stream needs its rows up to here. */
    GArray *steps;     /* How many bytes were stored up to which ts. */
    bool is_step_open;
    uint64_t total_bytes;
} Extent;

/* A stream's rows after the leg before this one, and up to `until_ts`, are in this extent. */
typedef struct {
    Extent *extent;
    uint64_t until_ts; /* UINT64_MAX for the last, which is being written. */
} Leg;

typedef struct {
    char *name;
    uint64_t written_ts;  /* Of its newest chunk above the resolved mark, or 0. */
    uint64_t resolved_ts; /* It has no later rows that the resolved mark covers. */
    bool is_changed;
} StoredSpan;

struct Stream {
    EventStore *store;
    uint32_t number;
    GArray *legs;
    GPtrArray *holds;
    uint64_t floor_ts; /* That of its oldest hold. */
    Pb__Mark *resolved;
    Pb__Scope *scope; /* NULL for all tables. */

    /* What tells whether two streams have the same rows */
    GPtrArray *files;          /* Pb__StreamRecord__File, oldest first. */
    uint64_t complete_from_ts; /* No transaction after this was skipped by GTID. UINT64_MAX while some are. */
    uint64_t read_from_ts;     /* It knows the XA transactions that were prepared from here on. */

    GHashTable *spans;     /* StoredSpan by name. */
    GPtrArray *unresolved; /* Spans with chunks above the resolved mark. */
    GPtrArray *changed;
    uint64_t unresolved_bytes;
};

struct Hold {
    char *name;
    Stream *stream;
    uint64_t origin;
    uint64_t ts;
    uint64_t admitted_digest;
};

/* Turns RocksDB's error text, which it frees, into a GError. True if there is none. */
bool store_check(const EventStore *store, char *problem, GError **error);
bool store_fail(const EventStore *store, const char *problem, GError **error);
/* These add to the batch, under the key in store->key. */
void store_put(EventStore *store, Slice value);
void store_put_message(EventStore *store, const void *message);
void store_delete(EventStore *store);
/* Never the same twice: the chunks of an extent that has ended stay on disk for a while. */
uint32_t store_new_number(EventStore *store);
/* Reads the streams, their sizes and their holds. */
bool store_load(EventStore *store, GError **error);

/* Finds or makes it. It ends with its last use. */
Extent *extent_use(EventStore *store, uint32_t number);
void extent_let_go(EventStore *store, Extent *extent);
void extent_free(Extent *extent);
/* Counts chunks that the mark at `ts` has covered. */
void extent_count(EventStore *store, Extent *extent, uint64_t ts, uint64_t bytes);
void extent_load_step(Extent *extent, uint64_t ts, uint64_t bytes);
uint64_t extent_bytes_after(const Extent *extent, uint64_t ts);
/* Brings their floors and the store's `backlog_bytes` up to date. */
void extents_settle(EventStore *store);

/* Without legs or holds, and not yet stored. */
Stream *stream_new(EventStore *store, uint32_t number, const Pb__Mark *resolved);
/* Empty and stored, but still without holds. */
Stream *stream_begin(EventStore *store, const Pb__Mark *start);
void stream_delete(Stream *stream);
void stream_free(Stream *stream);
void stream_add_leg(Stream *stream, uint32_t extent, uint64_t until_ts);
/* These add its record and its resolved mark to the batch. */
void stream_put_record(Stream *stream);
void stream_put_mark(Stream *stream);
/* After a change to its holds: finds its floor, and lets go of what lies below. */
void stream_follow_holds(Stream *stream);
uint64_t stream_bytes_after(const Stream *stream, uint64_t ts);
/* Finds or makes it. */
StoredSpan *stream_span(Stream *stream, const char *name);
/* Those whose rows no hold needs, or tables that come and go would fill the memory. */
void stream_forget_passed_spans(Stream *stream);
/* Learns from a mark which file the stream is in and whether it still skips. True if that is news. */
bool stream_note_mark(Stream *stream, const Pb__Mark *mark);

Hold *hold_load(Stream *stream, const char *name, const Pb__HoldRecord *record);
void hold_free(Hold *hold);
/* Moves it to another stream. The floors are left to the caller. */
void hold_hand_over(Hold *hold, Stream *stream);

static inline Leg *stream_leg(const Stream *stream, guint index) {
    return &g_array_index(stream->legs, Leg, index);
}

static inline Leg *stream_last_leg(const Stream *stream) {
    return stream_leg(stream, stream->legs->len - 1);
}

/* The ts after which the stream needs that leg's rows. */
static inline uint64_t stream_leg_floor(const Stream *stream, guint index) {
    return index == 0 ? stream->floor_ts : MAX(stream->floor_ts, stream_leg(stream, index - 1)->until_ts);
}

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

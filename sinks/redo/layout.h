/* Where a changefeed's redo log lies in an object store:
 *
 *   ID/meta/WRITER             The greatest WRITER's counts.
 *   ID/rows/TS-ORDINAL-WRITER  A segment, named by its last row.
 *
 * A writer puts only objects that bear its own name, so one that should be dead can spoil nothing. */
#pragma once

#include "sinks/objects/object_store.h"
#include "sinks/redo/format.h"

typedef struct {
    char *key;
    const char *writer; /* Within `key`. */
    Position last;
} RedoSegmentName;

/* The caller frees these. A new writer's name is greater than `newest`, which may be NULL. */
char *redo_new_writer(const char *newest);
char *redo_meta_key(const char *changefeed_id, const char *writer);
char *redo_segment_key(const char *changefeed_id, const char *writer, Position last);

/* Each returns a sorted array, or NULL on failure. They pass over objects with other names. */
GPtrArray *redo_list_changefeeds(ObjectStore *store, GError **error);
GPtrArray *redo_list_writers(ObjectStore *store, const char *changefeed_id, GError **error);
GArray *redo_list_segments(ObjectStore *store, const char *changefeed_id, GError **error);

/* Whether the segment is part of the log. */
bool redo_meta_has(const Pb__RedoMeta *meta, const RedoSegmentName *name);

/* Reads the meta of the greatest writer below `below`, or of all if that is NULL. Leaves *meta NULL if there
 * is none. */
bool redo_read_meta(ObjectStore *store, const char *changefeed_id, const char *below, Pb__RedoMeta **meta,
                    GError **error);

/* Deletes the log, unless it is that of a changefeed with another target. */
bool redo_erase(ObjectStore *store, const char *changefeed_id, const char *target, GError **error);

/* The checkpoint of a sink that has no place of its own for one: a file in the data folder, holding a version
 * byte and a packed Mark. */
#pragma once

#include "proto/message.h"

/* All that is kept in the data folder for such a sink. A cluster stores these numbers: only add to the end.
 */
typedef enum {
    SINK_FILE_CHECKPOINT,
    SINK_FILE_COPYING,
    SINK_FILE_PROGRESS,
    SINK_FILE_TABLES,
    SINK_FILE_RULES,
    SINK_FILE_PINS, /* In a cluster, for any sink. */
    SINK_FILE_KINDS,
} SinkFileKind;

/* The caller frees each. */
char *sink_file_path(const char *data_dir, const char *changefeed_id, SinkFileKind kind);
/* The changefeed's id in the last part of such a path. */
char *sink_file_owner(const char *name);
char *checkpoint_file_path(const char *data_dir, const char *changefeed_id);
/* Leaves *checkpoint NULL if there is no file. */
bool checkpoint_file_read(const char *path, Pb__Mark **checkpoint, GError **error);
bool checkpoint_file_write(const char *path, const Pb__Mark *checkpoint, GError **error);
/* It need not exist. */
bool sink_file_delete(const char *data_dir, const char *changefeed_id, SinkFileKind kind, GError **error);
/* Deletes the checkpoint, if there is one, and what sinks keep in the data folder beside it. */
bool checkpoint_file_forget(const char *data_dir, const char *changefeed_id, GError **error);

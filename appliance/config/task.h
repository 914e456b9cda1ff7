/* Reads DM's task file and source files, as they are, into a changefeed's definition. */
#pragma once

#include "proto/message.h"

/* A message for message_free with `id`, `mode`, `sink_uri`, `config` and `sources`. Each source has its `id`,
 * `uri`, `start_at` and a whole `config` of its own, so the changefeed's holds only what they all share. The
 * URIs hold the files' passwords. Adds to `warnings`, which frees its strings and may be NULL, a line for
 * each key that has no effect here. `source_paths` ends with NULL. */
Pb__Changefeed *config_read_task(const char *task_path, const char *const *source_paths, GPtrArray *warnings,
                                 GError **error);

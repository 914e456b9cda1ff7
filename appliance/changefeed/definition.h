/* What `run` and `serve` alike do with a changefeed's definition. Nothing here reaches a server. */
#pragma once

#include "proto/message.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Changefeed, message_free)

enum {
    DEFINITION_ID_BYTES_MAX = 128,
    DEFINITION_QUOTA_BYTES_MIN = 64 << 10,
};

/* `name` is the flag or field, for the message. */
bool definition_check_id(const char *name, const char *id, GError **error);
bool definition_check_start(const Pb__Changefeed *definition, GError **error);
/* Adds to `warnings`, which may be NULL, the options of the configuration that this sink does not take. */
bool definition_check_sink(const Pb__Changefeed *definition, const char *data_dir, GPtrArray *warnings,
                           GError **error);

static inline bool definition_has_source(const Pb__Changefeed *definition) {
    return definition->source_uri[0] != '\0' || definition->n_sources > 0;
}

/* A new definition for the roles: what the operator left open comes from its configuration, or else from the
 * settings. A leg gets its share of the memory quota. */
Pb__Changefeed *definition_complete(const Pb__Changefeed *definition, const Pb__Settings *settings);

/* "all", "full" or "incremental" */
const char *definition_mode_name(Pb__Changefeed__Mode mode);
bool definition_read_mode(const char *name, const char *text, Pb__Changefeed__Mode *mode, GError **error);
/* The ts of a checkpoint at FILE:OFFSET, in the binlog that `near` belongs to; with NULL, in that of a
 * changefeed that has never failed over. */
bool definition_read_position(const char *text, const Pb__Mark *near, uint64_t *ts);

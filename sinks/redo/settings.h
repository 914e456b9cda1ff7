/* What a changefeed's definition says about its redo log. */
#pragma once

#include "sinks/redo/layout.h"

typedef struct {
    uint64_t segment_bytes;
    int64_t flush_interval_ms;
    int64_t meta_flush_interval_ms;
    bool compresses;
} RedoSettings;

bool redo_is_on(const Pb__Changefeed *definition);
/* Fails if it asks for a log that cannot be kept. It reaches for nothing. */
bool redo_check_definition(const Pb__Changefeed *definition, GError **error);
/* Fails if the storage refuses. That it is down just now only adds to `warnings`, which frees its strings. */
bool redo_check_storage(const Pb__Changefeed *definition, GPtrArray *warnings, GError **error);
/* Lists the changefeed's log, and returns where that is. NULL, without an error, if there is to be none. The
 * caller frees it. */
char *redo_probe(const Pb__Config *config, const char *changefeed_id, GError **error);
/* For a changefeed that is removed: deletes its log, or logs why that stays. */
void redo_forget(const Pb__Changefeed *definition);

/* The rest is only for a changefeed whose log is on. */

RedoSettings redo_settings(const Pb__Changefeed *definition);
/* Checks the definition first. */
ObjectStore *redo_open_storage(const Pb__Changefeed *definition, GError **error);
/* The meta of a log that has nothing yet, and no writer. */
Pb__RedoMeta *redo_empty_meta(const Pb__Changefeed *definition, const Pb__Mark *checkpoint);

/* Whether the log has all the rows that `config` wants, filtered as it says. */
bool redo_serves_config(const Pb__RedoMeta *meta, const Pb__Config *config);

/* Where `ringfeed serve` keeps its changefeeds. The calls block, and several threads may make them at once,
 * each for another id. A change is whole and durable when its call returns. */
#pragma once

#include "proto/message.h"

typedef struct Records Records;

struct Records {
    /* Adds every Pb__Record to `all`. */
    bool (*list)(Records *records, GPtrArray *all, GError **error);
    /* Leaves *record NULL if there is none. */
    bool (*get)(Records *records, const char *id, Pb__Record **record, GError **error);
    bool (*put)(Records *records, const Pb__Record *record, GError **error);
    bool (*remove)(Records *records, const char *id, GError **error);
};

/* A file for each, in the data folder's folder of that name. It lives as long as the process. */
Records *records_in_folder(const char *data_dir, const char *name);
/* For `ringfeed run`: has only `get` and `put`, and keeps only a definition's shard unlocks. */
Records *records_of_run(const char *data_dir);

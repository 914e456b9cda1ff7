/* The numbered data files of one table, and the index files that name the newest. */
#pragma once

#include "sinks/storage/settings.h"

/* A zeroed one knows nothing yet, and asks the store. */
typedef struct {
    char *data_folder;
    uint64_t next_number;
    int64_t newest_s; /* The date never goes back, even if the clock does. */
} Series;

/* Writes the next data file, and then the index. It replaces no data file. */
bool series_add(Series *series, ObjectStore *store, const StorageSettings *settings, const char *folder,
                uint64_t version, Slice bytes, GError **error);
void series_clear(Series *series);

/* What the URI of a storage sink says. */
#pragma once

#include "sinks/codec/csv.h"
#include "sinks/objects/object_store.h"

typedef enum {
    DATE_NONE,
    DATE_YEAR,
    DATE_MONTH,
    DATE_DAY,
} DateSeparator;

typedef struct {
    ObjectStore *store; /* Only to be cloned. */
    Codec *codec;
    const CsvOptions *csv; /* NULL under another protocol. */
    const char *terminator;
    DateSeparator date_separator;
    unsigned index_digits;
    unsigned file_size;
    uint64_t flush_interval_ms;
    unsigned worker_count;
    unsigned expiration_days; /* 0 for never. */
    bool keeps_updates_whole;
    size_t memory_limit; /* For files that are not yet in the store. */
} StorageSettings;

/* Clear them even if this fails. */
bool storage_settings_read(StorageSettings *settings, const Pb__Changefeed *definition, GError **error);
void storage_settings_clear(StorageSettings *settings);

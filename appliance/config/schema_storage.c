/* The keys of the storage sink and of CSV. */
#include "appliance/config/schema_sections.h"

static const ConfigKey csv_keys[] = {
    {"delimiter", .type = KEY_TEXT},
    {"quote", .type = KEY_TEXT},
    {"null", .type = KEY_TEXT},
    {"binary-encoding-method", .type = KEY_TEXT},
    {"include-commit-ts", .type = KEY_BOOL},
    {"output-old-value", .type = KEY_BOOL},
    {"output-field-header", .type = KEY_BOOL},
    {"output-handle-key", .type = KEY_BOOL},
    {0},
};

static const ConfigKey storage_keys[] = {
    {"worker-count", .type = KEY_NUMBER},
    {"flush-concurrency", .type = KEY_NUMBER},
    {"file-expiration-days", .type = KEY_NUMBER},
    {"flush-interval", .type = KEY_DURATION},
    {"file-size", .type = KEY_SIZE},
    {"spool-disk-quota", .type = KEY_SIZE},
    {"spool-base-dir", .type = KEY_TEXT},
    {"file-cleanup-cron-spec", .type = KEY_TEXT},
    {"output-column-id", .type = KEY_BOOL},
    {"output-raw-change-event", .type = KEY_BOOL},
    {"use-table-id-as-path", .type = KEY_BOOL},
    {0},
};

const ConfigKey sink_storage_keys[] = {
    {"cloud-storage-config", KEY_SECTION, .keys = storage_keys},
    {"csv", KEY_SECTION, .keys = csv_keys},
    {"file-index-digit", KEY_NUMBER, .json_name = "file_index_width"},
    {"terminator", .type = KEY_TEXT},
    {"date-separator", .type = KEY_TEXT},
    {"enable-partition-separator", .type = KEY_BOOL},
    {0},
};

/* The keys of the storage sink and of CSV. */
#include "appliance/config/schema_sections.h"

static const char *const binary_encodings[] = {"base64", "hex", NULL};
static const char *const date_separators[] = {"none", "year", "month", "day", NULL};

static const ConfigKey csv_keys[] = {
    {"delimiter", KEY_TEXT, .sinks = SINK_STORAGE, .parameter = "csv-delimiter"},
    {"quote", KEY_TEXT, .sinks = SINK_STORAGE, .parameter = "csv-quote", .keeps_empty = true},
    {"null", KEY_TEXT, .sinks = SINK_STORAGE, .parameter = "csv-null", .keeps_empty = true},
    {"binary-encoding-method", KEY_TEXT, .sinks = SINK_STORAGE, .choices = binary_encodings},
    {"include-commit-ts", KEY_BOOL, .sinks = SINK_STORAGE},
    {"output-old-value", KEY_BOOL, .sinks = SINK_STORAGE, .parameter = "csv-output-old-value"},
    {"output-field-header", KEY_BOOL, .sinks = SINK_STORAGE},
    {"output-handle-key", .type = KEY_BOOL},
    {0},
};

static const ConfigKey storage_keys[] = {
    {"worker-count", KEY_NUMBER, .sinks = SINK_STORAGE},
    {"flush-concurrency", .type = KEY_NUMBER},
    {"file-expiration-days", KEY_NUMBER, .sinks = SINK_STORAGE},
    {"flush-interval", KEY_DURATION, .sinks = SINK_STORAGE},
    {"file-size", KEY_SIZE, .sinks = SINK_STORAGE},
    {"spool-disk-quota", .type = KEY_SIZE},
    {"spool-base-dir", .type = KEY_TEXT},
    {"file-cleanup-cron-spec", .type = KEY_TEXT},
    {"output-column-id", .type = KEY_BOOL},
    {"output-raw-change-event", KEY_BOOL, .sinks = SINK_STORAGE},
    {"use-table-id-as-path", KEY_BOOL, .sinks = SINK_STORAGE},
    {0},
};

const ConfigKey sink_storage_keys[] = {
    {"cloud-storage-config", KEY_SECTION, .keys = storage_keys},
    {"csv", KEY_SECTION, .keys = csv_keys},
    {"file-index-digit", KEY_NUMBER, .sinks = SINK_STORAGE, .json_name = "file_index_width"},
    {"terminator", KEY_TEXT, .sinks = SINK_STORAGE},
    {"date-separator", KEY_TEXT, .sinks = SINK_STORAGE, .choices = date_separators},
    {"enable-partition-separator", .type = KEY_BOOL},
    {0},
};

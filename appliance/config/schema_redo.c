/* The keys of the redo log. */
#include "appliance/config/schema_sections.h"

#define ONE_WRITER "one thread writes the redo log"

enum {
    LOG_SIZE_MAX_MIB = 1024,
    INTERVAL_MIN_MS = 50,
    INTERVAL_MAX_MS = 600000,
};

static const char *const levels[] = {"none", "eventual", NULL};
static const char *const compressions[] = {"none", "lz4", NULL};

static const ConfigKey memory_usage_keys[] = {
    {"memory-quota-percentage", KEY_NUMBER, .why_idle = "the redo log holds a quarter of the quota at most"},
    {0},
};

const ConfigKey consistent_keys[] = {
    {"level", KEY_TEXT, "level", .choices = levels},
    {"storage", KEY_TEXT, "storage", .secrecy = SECRET_IN_URI},
    {"compression", KEY_TEXT, "compression", .choices = compressions},
    {"max-log-size", KEY_NUMBER, "max_log_size", .most = LOG_SIZE_MAX_MIB},
    {"flush-interval", KEY_NUMBER, "flush_interval_ms", .least = INTERVAL_MIN_MS, .most = INTERVAL_MAX_MS},
    {"meta-flush-interval", KEY_NUMBER, "meta_flush_interval_ms", .least = INTERVAL_MIN_MS,
     .most = INTERVAL_MAX_MS},
    {"memory-usage", KEY_SECTION, .keys = memory_usage_keys},
    {"encoding-worker-num", KEY_NUMBER, .why_idle = ONE_WRITER},
    {"flush-worker-num", KEY_NUMBER, .why_idle = ONE_WRITER},
    {"flush-concurrency", KEY_NUMBER, .why_idle = ONE_WRITER},
    {"use-file-backend", KEY_BOOL, .why_idle = "rows wait for the redo log in the store"},
    {0},
};

/* The keys of the redo log. */
#include "appliance/config/schema_sections.h"

static const ConfigKey memory_usage_keys[] = {
    {"memory-quota-percentage", .type = KEY_NUMBER},
    {0},
};

const ConfigKey consistent_keys[] = {
    {"level", KEY_TEXT, .why_idle = "ringfeed writes no redo log"},
    {"memory-usage", KEY_SECTION, .keys = memory_usage_keys},
    {"storage", .type = KEY_TEXT},
    {"compression", .type = KEY_TEXT},
    {"max-log-size", .type = KEY_SIZE},
    {"flush-interval", .type = KEY_NUMBER},
    {"meta-flush-interval", .type = KEY_NUMBER},
    {"encoding-worker-num", .type = KEY_NUMBER},
    {"flush-worker-num", .type = KEY_NUMBER},
    {"flush-concurrency", .type = KEY_NUMBER},
    {"use-file-backend", .type = KEY_BOOL},
    {0},
};

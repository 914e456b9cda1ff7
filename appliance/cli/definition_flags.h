/* The flags that define a changefeed, for every command that takes them: plain ones, or DM's files. */
#pragma once

#include "appliance/changefeed/legs.h"

/* As typed. They live as long as the process. Each command lists those that it takes in its own words. */
typedef struct {
    char **sources;
    char **start_ats;
    char *sink_uri;
    char *changefeed_id;
    char *config;
    char *mode;
    char *task;
    char **source_configs;
} DefinitionFlags;

#define OPTION_TEXTS(name, variable, help, value)                                                            \
    { name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(variable), help, value }
#define OPTIONS_OF_TASK(flags)                                                                               \
    OPTION_TEXT("task", (flags).task, "DM's task file, in place of --source, --sink-uri and --config",       \
                "FILE"),                                                                                     \
        OPTION_TEXTS("source-config", (flags).source_configs,                                                \
                     "With --task: DM's file for a source; repeat it", "FILE")

/* A new definition, in which what was not given is empty. It checks how the flags go together, but no URI. */
Pb__Changefeed *definition_flags_read(const DefinitionFlags *flags, GPtrArray *warnings, GError **error);

/* The flags with which check, verify and cutover find their servers. */
#pragma once

#include "appliance/cli/options.h"
#include "appliance/migration/endpoints.h"

typedef struct {
    const char *summary;
    const char *examples;
    const GOptionEntry *entries;
    Pb__Changefeed__Mode *mode; /* Gets that of the task file, or `all`. May be NULL. */
} EndpointUsage;

/* A new array of Endpoints, one for each source. */
GPtrArray *endpoint_flags_parse(int argc, char **argv, const EndpointUsage *usage, GError **error);
/* For a command that needs the target to stand at one position of each source. */
bool endpoint_flags_prepare_target(const GPtrArray *legs, GError **error);

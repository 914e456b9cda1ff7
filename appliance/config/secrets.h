/* The secrets in a configuration. config_to_json masks them. */
#pragma once

#include "appliance/config/config.h"

/* For a caller that may know them: the configuration's author, or the service's own user. */
json_t *config_to_json_with_secrets(const Pb__Config *config);

/* A copy in which they are masked. NULL for NULL. */
Pb__Config *config_masked(const Pb__Config *config);
/* Masks them in place, in the changefeed's configuration and in those of its sources. */
void config_mask_all(Pb__Changefeed *definition);

/* Gives each mask in `config` its secret from `earlier`, unless that would then go to another server.
 * `sink_uri` is the one that goes with `config`, still with its masks. `config` may be NULL. */
bool config_unmask(Pb__Config *config, const char *sink_uri, const Pb__Changefeed *earlier, GError **error);

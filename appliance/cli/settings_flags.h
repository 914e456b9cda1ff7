/* The flags that set up the appliance as a whole, for `run` and `serve`. A flag that is not given is taken
 * from the environment, --ring-size from RINGFEED_RING_SIZE and so on, which is how tuning/ reaches the
 * service. */
#pragma once

#include "proto/message.h"

/* Ends with an empty entry. */
const GOptionEntry *settings_flags_entries(void);
/* After parsing. The texts that it leaves in `settings` live as long as the process. */
bool settings_flags_read(Pb__Settings *settings, GError **error);

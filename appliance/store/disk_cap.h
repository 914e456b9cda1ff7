/* Holds the store to --disk-cap: makes streams wait, and takes the holds of those who hold up others. */
#pragma once

#include "appliance/store/state.h"

/* After rows have come for the pull. Cheap, and ends no pull. */
void disk_cap_on_rows(Store *store, Pull *pull);
void disk_cap_on_tick(Store *store);

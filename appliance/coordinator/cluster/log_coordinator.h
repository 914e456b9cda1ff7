/* Tells a store which other appliance already has the rows that it lacks. Each coordinator passes its own
 * store's reports and questions to the elected one, which answers. Nothing is stored: a successor has heard
 * every store within a second, and until then they read their sources. */
#pragma once

#include "appliance/coordinator/cluster/talk.h"

typedef struct LogCoordinator LogCoordinator;

/* It lives as long as the process. */
LogCoordinator *log_coordinator_new(Process *process, const Membership *membership, Talk *talk);
/* For a Control.reuse from this appliance's store. */
void log_coordinator_on_message(LogCoordinator *coordinator, const Pb__Control *control);

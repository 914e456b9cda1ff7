#pragma once

#include "proto/message.h"

/* Runs the appliance until SIGTERM or SIGINT, or until a role gives a verdict. False with the error that
 * ended it. `address` may be NULL. Fills in the descriptors in `settings`. */
bool supervisor_run(Pb__Settings *settings, const char *address, GError **error);
/* For a changefeed that finishes by itself: being stopped before that is a failure. */
bool supervisor_run_to_end(Pb__Settings *settings, GError **error);

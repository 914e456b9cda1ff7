#pragma once

#include "proto/message.h"

/* Runs the appliance until SIGTERM or SIGINT, or until a role gives a verdict. False with the error that
 * ended it. `address` may be NULL. Fills in the descriptors in `settings`. */
bool supervisor_run(Pb__Settings *settings, const char *address, GError **error);

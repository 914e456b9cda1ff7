/* A rolled-back insert or a deleted last row leaves the source's AUTO_INCREMENT ahead of its rows, and the
 * target would hand those numbers out a second time. */
#pragma once

#include "appliance/migration/endpoints.h"
#include "sinks/mysql/client/db.h"

/* Raises the target's counters to the source's, and lowers none. Adds to *raised. */
bool counters_carry_over(const Endpoints *endpoints, Db *source, Db *target, unsigned *raised,
                         GError **error);

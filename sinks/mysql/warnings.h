/* Rows are written in a lax sql_mode where the column types are the source's, so a warning is all that tells
 * of a value that the target has bent, as after a change to its table that ringfeed has not seen. */
#pragma once

#include "sinks/mysql/plan.h"

/* Takes the answer to SHOW WARNINGS. Fails if one says that a written column did not get its value. */
bool warnings_check(const Plan *plan, DbRows *warnings, GError **error);

/* Puts a change of schema into the statements that make it on a target. Pure.
 * A change that MySQL has no word for, such as a TiFlash replica or a placement rule, gives none. */
#pragma once

#include "appliance/sources/source.h"
#include "appliance/sources/tikv/schema/diff.h"
#include "appliance/sources/tikv/schema/job.h"

typedef struct {
    const StreamOutput *output; /* Only a table that it wants can cause an error. */
    const TidbJob *job;         /* NULL if the transaction wrote none. */
    int64_t time_us;
    bool is_told;       /* The job's own text has been passed on, at this step or an earlier one. */
    GArray *statements; /* Gets Buffers: a packed Ddl message, or empty for one that is left out. */
} DiffTelling;

bool schema_diff_tell(const SchemaDiff *diff, DiffTelling *telling, GError **error);

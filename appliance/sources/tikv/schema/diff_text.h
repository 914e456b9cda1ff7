/* Puts a change of schema into the statements that make it on a target. Pure.
 * A change that MySQL has no word for, such as a TiFlash replica or a placement rule, gives none. */
#pragma once

#include "appliance/sources/tikv/schema/diff.h"
#include "appliance/sources/tikv/schema/job.h"

/* A statement, or the reason why one table's change has none. */
typedef struct {
    char *failed_span; /* NULL for a statement. */
    Buffer content;    /* A packed Ddl message, or the error's text. */
} SchemaEvent;

/* An empty array of them. */
GArray *schema_events_new(void);

typedef struct {
    const TidbJob *job; /* NULL if the transaction wrote none. */
    uint64_t ts;
    bool is_told; /* The job's own text has been passed on, at this step or an earlier one. */
    GArray *events;
} DiffTelling;

void schema_diff_tell(const SchemaDiff *diff, DiffTelling *telling);

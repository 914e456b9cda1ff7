/* Which tables foreign keys join. Pure. It is asked by folded name (span_fold). */
#pragma once

#include "sinks/sink.h"

/* Tables that foreign keys connect, directly or not. */
typedef struct {
    GPtrArray *tables; /* Folded names. The first is the least, and names the component. */
    GArray *keys;      /* ForeignKey */
    bool cascades;
} Component;

typedef struct Topology Topology;

Topology *topology_new(void);
void topology_free(Topology *topology);

/* Replaces the foreign keys that the tables in `children` have, or all if it is NULL. Components that were
 * handed out are no longer valid. */
void topology_update(Topology *topology, const GPtrArray *children, const GArray *foreign_keys);

/* NULL for a table that no foreign key touches. */
const Component *topology_component(const Topology *topology, const char *folded);
/* How the target spells the tables with this folded name; NULL if no foreign key touches them. */
const GPtrArray *topology_spellings(const Topology *topology, const char *folded);
/* All that a foreign key touches. The caller frees the list, but not the names. */
GList *topology_tables(const Topology *topology);

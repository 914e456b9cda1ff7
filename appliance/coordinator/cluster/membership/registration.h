/* Gets this appliance's id into etcd. The calls block. */
#pragma once

#include "appliance/coordinator/cluster/membership/lease_policy.h"
#include "appliance/coordinator/cluster/membership/shared.h"

/* What lasts from one try to the next. Zeroed at first. */
typedef struct {
    Rival rival;
    bool has_held_id; /* Then whoever has it now is no predecessor. */
} Claim;

/* Tells whether no lease holds the id. It ends the lease of a dead predecessor in this very data folder, and
 * fails for good if a living appliance has the id. */
bool registration_make_room(Shared *shared, Claim *claim, bool *is_free, GError **error);
/* Not *is_written if another has been quicker, or the cluster has been begun anew. */
bool registration_write(Shared *shared, int64_t lease, bool *is_written, GError **error);

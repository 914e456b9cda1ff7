/* The thread that commits for the loop. */
#pragma once

#include "appliance/coordinator/cluster/membership.h"
#include "appliance/coordinator/cluster/membership/shared.h"

typedef struct Writer Writer;

Writer *writer_start(Shared *shared);
/* As membership_commit. */
void writer_commit(Writer *writer, EtcdTxn *txn, MembershipCommitted done, void *data);
/* Reports, in order, the commits that a view at this revision has. */
void writer_on_turn(Writer *writer, int64_t view_revision);

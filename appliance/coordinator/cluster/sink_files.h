/* Sinks other than MySQL keep their checkpoint, and notes beside it, in the data folder. In a cluster those
 * files are a working copy of what etcd has. A sink that has changed them asks in the ledger, and counts the
 * change only once this has answered there. So another appliance finds what a crash could have left here.
 *
 * Coordinator dies, or etcd is down: rows flow on, and the checkpoint stands still. */
#pragma once

#include "appliance/coordinator/changefeeds.h"
#include "appliance/coordinator/cluster/membership.h"

typedef struct SinkFiles SinkFiles;

/* It lives as long as the process. */
SinkFiles *sink_files_new(Process *process, Membership *membership);
/* Answers the sinks. For every turn of the loop; does not block. */
void sink_files_on_turn(SinkFiles *files, const Changefeeds *changefeeds);

/* The rest blocks, is safe on any other thread, and covers all legs of the changefeed. */

/* Replaces the local files with etcd's, before a run or an order reads them. It keeps them if they were
 * fetched for this term before, since a run may then be at work. `term` is 0 for a changefeed that is yet to
 * be created, which may go on from files that the data folder had before it joined a cluster. */
bool sink_files_fetch(SinkFiles *files, const char *changefeed_id, uint64_t term, GError **error);
/* Makes etcd equal to the local files. Only after a fetch in this process and under this lease. */
bool sink_files_flush(SinkFiles *files, const char *changefeed_id, GError **error);

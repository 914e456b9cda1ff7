/* Whether a cluster can be read from a mark. */
#pragma once

#include "appliance/sources/tikv/pd/cluster.h"
#include "proto/message.h"

/* A fatal error if the mark is another cluster's, or if GC may have passed it. */
bool tikv_check_mark(TikvCluster *cluster, const Pb__Mark *mark, GError **error);

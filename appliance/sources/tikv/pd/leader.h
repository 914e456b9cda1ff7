/* Finds PD's leader, follows it when it changes, and calls it. */
#pragma once

#include "appliance/sources/tikv/rpc/channel.h"
#include "appliance/sources/tikv/rpc/pd.pb-c.h"

typedef struct PdLeader PdLeader;

/* Borrows the address. */
PdLeader *pd_leader_find(const TikvAddress *address, GError **error);
void pd_leader_free(PdLeader *pd);

uint64_t pd_cluster_id(const PdLeader *pd);

/* Fills in the request's header and checks the answer's. The caller frees the answer.
 * A failure is RF_ERROR_PASSING, unless another cluster has taken this one's place. */
void *pd_call(PdLeader *pd, const char *method, ProtobufCMessage *request,
              const ProtobufCMessageDescriptor *answer_type, GError **error);

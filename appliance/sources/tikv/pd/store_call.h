/* A call to the leader of the region that holds a key, repeated through splits, merges and leader moves. */
#pragma once

#include "appliance/sources/tikv/pd/directory.h"
#include "appliance/sources/tikv/rpc/kv.pb-c.h"

typedef struct {
    const char *method;
    ProtobufCMessage *request; /* Its context is filled in. */
    const ProtobufCMessageDescriptor *answer_type;
    Slice key;
    int patience_ms;
    /* Only for a call on a range: where that ends, the request's field for it, and a place for its bytes.
     * The field gets the range's end or the region's, whichever comes first. */
    Slice end;
    ProtobufCBinaryData *end_field;
    Buffer *reached;
} StoreCall;

/* The answer has no region error. The caller frees it. */
void *store_call(TikvCluster *cluster, const StoreCall *call, GError **error);

/* For a key error that is not a lock. Returns false. */
bool store_refused(const Tikv__KeyError *refusal, GError **error);

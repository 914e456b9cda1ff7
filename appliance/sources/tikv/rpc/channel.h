/* A connection to one server of a cluster, and calls on it that block. */
#pragma once

#include "appliance/sources/tikv/rpc/fields.h"
#include "appliance/sources/tikv_address.h"

typedef struct RpcChannel RpcChannel;

/* Connects to HOST:PORT at the first call. The TLS files are read now, so renewed ones need no restart. */
RpcChannel *rpc_channel_open(const TikvAddress *address, const char *endpoint, GError **error);
void rpc_channel_close(RpcChannel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RpcChannel, rpc_channel_close)

/* One request and one answer, which the caller frees. Every failure is RF_ERROR_PASSING and has no hint.
 * After one, open another channel: this one would wait before it connects again. */
void *rpc_call(RpcChannel *channel, const char *method, const ProtobufCMessage *request,
               const ProtobufCMessageDescriptor *answer_type, int timeout_ms, GError **error);

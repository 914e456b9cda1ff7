/* A connection to one server of a cluster, and calls on it that block. */
#pragma once

#include "appliance/sources/tikv/rpc/fields.h"
#include "appliance/sources/tikv_address.h"

typedef struct RpcChannel RpcChannel;

/* PEM texts. Without an authority the system's count, and without a key the client shows no certificate. */
typedef struct {
    const char *authority;
    const char *certificate;
    const char *key;
} RpcTls;

/* Connects to HOST:PORT at the first call. The TLS files are read now, so renewed ones need no restart. */
RpcChannel *rpc_channel_open(const TikvAddress *address, const char *endpoint, GError **error);
/* The same, in plain text if `tls` is NULL. */
RpcChannel *rpc_channel_open_with(const RpcTls *tls, const char *endpoint, GError **error);
void rpc_channel_close(RpcChannel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RpcChannel, rpc_channel_close)

/* One request and one answer, which the caller frees. Every failure is RF_ERROR_PASSING and has no hint.
 * After one, open another channel: this one would wait before it connects again. */
void *rpc_call(RpcChannel *channel, const char *method, const ProtobufCMessage *request,
               const ProtobufCMessageDescriptor *answer_type, int timeout_ms, GError **error);
/* The same, and *code is the call's grpc_status_code. */
void *rpc_call_with_code(RpcChannel *channel, const char *method, const ProtobufCMessage *request,
                         const ProtobufCMessageDescriptor *answer_type, int timeout_ms, int *code,
                         GError **error);

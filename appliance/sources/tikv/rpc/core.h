/* What calls and streams share of gRPC. Only this folder includes it. */
#pragma once

#include "appliance/sources/tikv/rpc/channel.h"
#include "appliance/sources/tikv/rpc/library.h"

typedef struct {
    grpc_metadata_array headers;
    grpc_metadata_array trailers;
    grpc_status_code code;
    grpc_slice details;
} RpcOutcome;

grpc_call *rpc_channel_start(RpcChannel *channel, grpc_completion_queue *queue, const char *method,
                             gpr_timespec deadline);
void rpc_start_batch(grpc_call *call, const grpc_op *operations, size_t count, void *tag);

grpc_byte_buffer *rpc_pack(const ProtobufCMessage *message);
/* Replaces what `bytes` held, and destroys the message. */
bool rpc_flatten(grpc_byte_buffer *message, Buffer *bytes);

grpc_op rpc_receive_headers(RpcOutcome *outcome);
grpc_op rpc_receive_status(RpcOutcome *outcome);
/* The caller frees it. */
char *rpc_outcome_text(const RpcOutcome *outcome);
void rpc_outcome_clear(RpcOutcome *outcome);

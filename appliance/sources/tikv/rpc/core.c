#include "appliance/sources/tikv/rpc/core.h"

void rpc_start_batch(grpc_call *call, const grpc_op *operations, size_t count, void *tag) {
    grpc_call_error refusal = rpc.grpc_call_start_batch(call, operations, count, tag, NULL);
    if (refusal != GRPC_CALL_OK) /* Nothing that a server does can cause this. */
        g_error("gRPC refused a batch of operations with code %d", refusal);
}

grpc_byte_buffer *rpc_pack(const ProtobufCMessage *message) {
    grpc_slice bytes = rpc.grpc_slice_malloc(protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, GRPC_SLICE_START_PTR(bytes));
    grpc_byte_buffer *packed = rpc.grpc_raw_byte_buffer_create(&bytes, 1);
    rpc.grpc_slice_unref(bytes);
    return packed;
}

bool rpc_flatten(grpc_byte_buffer *message, Buffer *bytes) {
    bytes->size = 0;
    grpc_byte_buffer_reader reader;
    bool is_readable = rpc.grpc_byte_buffer_reader_init(&reader, message) != 0;
    if (is_readable) {
        grpc_slice part;
        while (rpc.grpc_byte_buffer_reader_next(&reader, &part) != 0) {
            buffer_add(bytes, GRPC_SLICE_START_PTR(part), GRPC_SLICE_LENGTH(part));
            rpc.grpc_slice_unref(part);
        }
        rpc.grpc_byte_buffer_reader_destroy(&reader);
    }
    rpc.grpc_byte_buffer_destroy(message);
    return is_readable;
}

grpc_op rpc_receive_headers(RpcOutcome *outcome) {
    return (grpc_op){.op = GRPC_OP_RECV_INITIAL_METADATA,
                     .data.recv_initial_metadata.recv_initial_metadata = &outcome->headers};
}

grpc_op rpc_receive_status(RpcOutcome *outcome) {
    grpc_op operation = {.op = GRPC_OP_RECV_STATUS_ON_CLIENT};
    operation.data.recv_status_on_client.trailing_metadata = &outcome->trailers;
    operation.data.recv_status_on_client.status = &outcome->code;
    operation.data.recv_status_on_client.status_details = &outcome->details;
    return operation;
}

char *rpc_outcome_text(const RpcOutcome *outcome) {
    g_autofree char *details =
        remote_text(slice_of(GRPC_SLICE_START_PTR(outcome->details), GRPC_SLICE_LENGTH(outcome->details)));
    return g_strdup_printf("%s (gRPC status %d)", details[0] == '\0' ? "no cause given" : details,
                           outcome->code);
}

void rpc_outcome_clear(RpcOutcome *outcome) {
    rpc.grpc_metadata_array_destroy(&outcome->headers);
    rpc.grpc_metadata_array_destroy(&outcome->trailers);
    rpc.grpc_slice_unref(outcome->details);
}

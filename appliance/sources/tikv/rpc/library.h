/* gRPC's C core. It brings some fifty shared objects, so only a process that needs it loads it. */
#pragma once

#include "proto/error.h"

#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>

/* clang-format off */
#define RPC_FUNCTIONS(X) \
    X(gpr_inf_future) \
    X(gpr_set_log_function) \
    X(gpr_time_from_millis) \
    X(grpc_byte_buffer_destroy) \
    X(grpc_byte_buffer_reader_destroy) \
    X(grpc_byte_buffer_reader_init) \
    X(grpc_byte_buffer_reader_next) \
    X(grpc_call_cancel) \
    X(grpc_call_start_batch) \
    X(grpc_call_unref) \
    X(grpc_channel_create) \
    X(grpc_channel_create_call) \
    X(grpc_channel_credentials_release) \
    X(grpc_channel_destroy) \
    X(grpc_completion_queue_create_for_next) \
    X(grpc_completion_queue_destroy) \
    X(grpc_completion_queue_next) \
    X(grpc_completion_queue_shutdown) \
    X(grpc_init) \
    X(grpc_insecure_credentials_create) \
    X(grpc_metadata_array_destroy) \
    X(grpc_raw_byte_buffer_create) \
    X(grpc_slice_from_static_string) \
    X(grpc_slice_malloc) \
    X(grpc_slice_unref) \
    X(grpc_ssl_credentials_create)
/* clang-format on */

typedef struct {
#define RPC_DECLARE(name) __typeof__(name) *(name);
    RPC_FUNCTIONS(RPC_DECLARE)
#undef RPC_DECLARE
} RpcLibrary;

/* Filled once rpc_library_load has succeeded. */
extern RpcLibrary rpc;

/* Any thread may call it, any number of times. */
bool rpc_library_load(GError **error);

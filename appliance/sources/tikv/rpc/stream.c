#include "appliance/sources/tikv/rpc/stream.h"

#include "appliance/sources/tikv/rpc/core.h"

enum {
    KEEP_BYTES = 8 << 20
};

typedef enum {
    STEP_SEND,
    STEP_HEADERS,
    STEP_RECEIVE,
    STEP_STATUS,
    STEP_KINDS,
} StepKind;

/* A batch that gRPC is working on. A stream has at most one of each kind. */
typedef struct {
    RpcStream *stream;
    StepKind kind;
    bool is_running;
} Step;

struct RpcStream {
    RpcChannel *channel;
    grpc_call *call;
    void *owner;
    Step steps[STEP_KINDS];
    grpc_metadata header;
    GQueue outbox; /* grpc_byte_buffer */
    grpc_byte_buffer *sent;
    grpc_byte_buffer *received;
    RpcOutcome outcome;
    bool has_ended;
    bool is_closed; /* It is freed when its last step is done. */
};

struct RpcPump {
    grpc_completion_queue *queue;
    GThread *thread;
    GAsyncQueue *done; /* Step */
    Buffer message;
    char *end_cause;
};

/* gRPC reads its sockets only while some thread waits for it. */
static void *run_pump(void *argument) {
    RpcPump *pump = argument;
    for (;;) {
        grpc_event event =
            rpc.grpc_completion_queue_next(pump->queue, rpc.gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
        if (event.type == GRPC_QUEUE_SHUTDOWN)
            return NULL;
        if (event.type == GRPC_OP_COMPLETE)
            g_async_queue_push(pump->done, event.tag);
    }
}

RpcPump *rpc_pump_new(void) {
    RpcPump *pump = g_new0(RpcPump, 1);
    pump->queue = rpc.grpc_completion_queue_create_for_next(NULL);
    pump->done = g_async_queue_new();
    pump->thread = g_thread_new("rpc-pump", run_pump, pump);
    return pump;
}

static void start_step(RpcStream *stream, StepKind kind, grpc_op operation) {
    stream->steps[kind] = (Step){.stream = stream, .kind = kind, .is_running = true};
    rpc_start_batch(stream->call, &operation, 1, &stream->steps[kind]);
}

static void receive_next(RpcStream *stream) {
    start_step(stream, STEP_RECEIVE,
               (grpc_op){.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &stream->received});
}

static void send_next(RpcStream *stream) {
    if (stream->steps[STEP_SEND].is_running || stream->has_ended || g_queue_is_empty(&stream->outbox))
        return;
    g_clear_pointer(&stream->sent, rpc.grpc_byte_buffer_destroy);
    stream->sent = g_queue_pop_head(&stream->outbox);
    start_step(stream, STEP_SEND,
               (grpc_op){.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = stream->sent});
}

RpcStream *rpc_stream_open(RpcPump *pump, RpcChannel *channel, const char *method, RpcHeader header,
                           void *owner) {
    RpcStream *stream = g_new0(RpcStream, 1);
    stream->channel = channel;
    stream->owner = owner;
    stream->call = rpc_channel_start(channel, pump->queue, method, rpc.gpr_inf_future(GPR_CLOCK_MONOTONIC));
    stream->header.key = rpc.grpc_slice_from_static_string(header.name);
    stream->header.value = rpc.grpc_slice_from_static_string(header.value);
    start_step(stream, STEP_SEND,
               (grpc_op){.op = GRPC_OP_SEND_INITIAL_METADATA,
                         .data.send_initial_metadata = {.count = 1, .metadata = &stream->header}});
    start_step(stream, STEP_HEADERS, rpc_receive_headers(&stream->outcome));
    start_step(stream, STEP_STATUS, rpc_receive_status(&stream->outcome));
    receive_next(stream);
    return stream;
}

void rpc_stream_send(RpcStream *stream, const ProtobufCMessage *message) {
    g_queue_push_tail(&stream->outbox, rpc_pack(message));
    send_next(stream);
}

static void free_if_done(RpcStream *stream) {
    for (size_t kind = 0; kind < STEP_KINDS; kind++) {
        if (stream->steps[kind].is_running)
            return;
    }
    while (!g_queue_is_empty(&stream->outbox))
        rpc.grpc_byte_buffer_destroy(g_queue_pop_head(&stream->outbox));
    g_clear_pointer(&stream->sent, rpc.grpc_byte_buffer_destroy);
    g_clear_pointer(&stream->received, rpc.grpc_byte_buffer_destroy);
    rpc_outcome_clear(&stream->outcome);
    rpc.grpc_call_unref(stream->call);
    rpc_channel_close(stream->channel);
    g_free(stream);
}

void rpc_stream_close(RpcStream *stream) {
    stream->is_closed = true;
    rpc.grpc_call_cancel(stream->call, NULL);
    free_if_done(stream);
}

/* Without a message the stream is over, and its status follows. */
static bool take_message(RpcPump *pump, RpcStream *stream, RpcNews *news) {
    if (stream->received == NULL || stream->has_ended)
        return false;
    buffer_reset(&pump->message, KEEP_BYTES);
    if (!rpc_flatten(g_steal_pointer(&stream->received), &pump->message)) {
        rpc.grpc_call_cancel(stream->call, NULL);
        return false;
    }
    receive_next(stream);
    *news = (RpcNews){.owner = stream->owner, .message = buffer_slice(&pump->message)};
    return true;
}

static void take_end(RpcPump *pump, RpcStream *stream, RpcNews *news) {
    stream->has_ended = true;
    g_free(pump->end_cause);
    pump->end_cause = rpc_outcome_text(&stream->outcome);
    *news = (RpcNews){.owner = stream->owner,
                      .end_cause = pump->end_cause,
                      .is_unimplemented = stream->outcome.code == GRPC_STATUS_UNIMPLEMENTED};
}

/* True if it brings news. */
static bool finish_step(RpcPump *pump, Step *step, RpcNews *news) {
    RpcStream *stream = step->stream;
    step->is_running = false;
    if (stream->is_closed) {
        free_if_done(stream);
        return false;
    }
    switch (step->kind) {
    case STEP_SEND:
        send_next(stream);
        return false;
    case STEP_RECEIVE:
        return take_message(pump, stream, news);
    case STEP_STATUS:
        take_end(pump, stream, news);
        return true;
    default:
        return false;
    }
}

bool rpc_pump_next(RpcPump *pump, int64_t deadline_us, RpcNews *news) {
    for (;;) {
        int64_t left_us = deadline_us - g_get_monotonic_time();
        Step *step = left_us > 0 ? g_async_queue_timeout_pop(pump->done, (uint64_t)left_us)
                                 : g_async_queue_try_pop(pump->done);
        if (step == NULL)
            return false;
        if (finish_step(pump, step, news))
            return true;
    }
}

void rpc_pump_free(RpcPump *pump) {
    rpc.grpc_completion_queue_shutdown(pump->queue);
    g_thread_join(pump->thread);
    RpcNews none;
    rpc_pump_next(pump, 0, &none); /* Frees the closed streams. */
    rpc.grpc_completion_queue_destroy(pump->queue);
    g_async_queue_unref(pump->done);
    buffer_free(&pump->message);
    g_free(pump->end_cause);
    g_free(pump);
}

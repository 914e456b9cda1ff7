/* Streams in both directions, read through one pump. All calls come from one thread at a time.
 * The pump's own thread keeps the connections alive, but a stream asks for its next message only when the
 * last one is taken. So a reader that stalls closes HTTP/2's window, and pings are answered all the same. */
#pragma once

#include "appliance/sources/tikv/rpc/channel.h"

typedef struct RpcPump RpcPump;
typedef struct RpcStream RpcStream;

typedef struct {
    const char *name;
    const char *value;
} RpcHeader;

/* Valid until the pump is asked again. */
typedef struct {
    void *owner;
    Slice message;
    const char *end_cause; /* Set instead if the stream has ended. It must still be closed. */
    bool is_unimplemented; /* It ended because the server does not know the method or the feature. */
} RpcNews;

/* Only once some channel has been opened. */
RpcPump *rpc_pump_new(void);
/* Only once its streams are closed. */
void rpc_pump_free(RpcPump *pump);
/* False if there is no news by the deadline, which is in g_get_monotonic_time's terms. */
bool rpc_pump_next(RpcPump *pump, int64_t deadline_us, RpcNews *news);

/* Takes the channel. The method and the header, which is sent first, are static strings. */
RpcStream *rpc_stream_open(RpcPump *pump, RpcChannel *channel, const char *method, RpcHeader header,
                           void *owner);
/* Never blocks. A failure shows as the stream's end. */
void rpc_stream_send(RpcStream *stream, const ProtobufCMessage *message);
/* No news of it follows. */
void rpc_stream_close(RpcStream *stream);

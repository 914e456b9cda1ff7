/* What passes between two appliances. Pure.
 *
 * The dialler begins with a preamble in the clear, by which the connection finds its role. All else is frames
 * inside TLS: a kind, the sizes of a Control and of a body, and those two. Each end's first is its hello. */
#pragma once

#include "proto/message.h"
#include "shm/role.h"

enum {
    LINK_VERSION = 1,
    PREAMBLE_BYTES = 8,
    FRAME_HEADER_BYTES = 9,
    HELLO_BYTES_MAX = 1024,
    APPLIANCE_ID_MAX = 128,
};

/* As on a link in the segment, so no row is too large for the one and not the other. */
#define FRAME_BYTES_MAX UINT32_MAX

typedef enum {
    FRAME_HELLO = 1,
    FRAME_ALIVE,
    FRAME_MESSAGE,
} FrameKind;

typedef struct {
    FrameKind kind;
    Slice control;
    Slice body;
} Frame;

typedef enum {
    FRAME_WHOLE,
    FRAME_PARTIAL,
    FRAME_DAMAGED,
} FrameResult;

bool role_has_peers(Role role);

void preamble_write(Role role, uint8_t preamble[PREAMBLE_BYTES]);
bool preamble_read(const uint8_t preamble[PREAMBLE_BYTES], Role *role);

void frame_add_hello(Buffer *out, Role role, const char *appliance_id);
void frame_add_alive(Buffer *out);
/* False, with nothing added, if it is too large. */
bool frame_add_message(Buffer *out, const Pb__Control *control, Slice body);

/* Takes a whole frame off `input`. A wrong header is refused at once, before what it announces has come. */
FrameResult frame_take(Slice *input, bool awaits_hello, Frame *frame);
/* Returns the other end's id, which the caller frees. The hello repeats the preamble's role, which anyone on
 * the way could have changed. */
char *hello_read(Slice hello, Role role, GError **error);

#include "appliance/peers/frames.h"

/* The letters, and not Role's numbers, pass between releases. */
static const uint8_t role_letters[ROLE_COUNT] = {
    [ROLE_BROKER] = 'b', [ROLE_COLLECTOR] = 'l', [ROLE_COORDINATOR] = 'c'};
static const uint8_t magic[PREAMBLE_BYTES - 1] = {'r', 'f', '-', 'p', 'e', 'e', 'r'};

bool role_has_peers(Role role) {
    return role_letters[role] != 0;
}

void preamble_write(Role role, uint8_t preamble[PREAMBLE_BYTES]) {
    memcpy(preamble, magic, sizeof magic);
    preamble[sizeof magic] = role_letters[role];
}

bool preamble_read(const uint8_t preamble[PREAMBLE_BYTES], Role *role) {
    if (memcmp(preamble, magic, sizeof magic) != 0)
        return false;
    for (*role = 0; *role < ROLE_COUNT; (*role)++) {
        if (role_has_peers(*role) && role_letters[*role] == preamble[sizeof magic])
            return true;
    }
    return false;
}

static void add_header(Buffer *out, FrameKind kind, size_t control_size, size_t body_size) {
    const uint32_t sizes[] = {(uint32_t)control_size, (uint32_t)body_size};
    buffer_add_byte(out, (uint8_t)kind);
    buffer_add(out, sizes, sizeof sizes);
}

void frame_add_hello(Buffer *out, Role role, const char *appliance_id) {
    const uint16_t version = LINK_VERSION;
    add_header(out, FRAME_HELLO, 0, sizeof version + 1 + strlen(appliance_id));
    buffer_add(out, &version, sizeof version);
    buffer_add_byte(out, role_letters[role]);
    buffer_add_text(out, appliance_id);
}

void frame_add_alive(Buffer *out) {
    add_header(out, FRAME_ALIVE, 0, 0);
}

static bool message_fits(uint64_t control_size, uint64_t body_size) {
    return control_size <= INT32_MAX && control_size + body_size <= FRAME_BYTES_MAX;
}

bool frame_add_message(Buffer *out, const Pb__Control *control, Slice body) {
    size_t control_size = pb__control__get_packed_size(control);
    if (!message_fits(control_size, body.size))
        return false;
    add_header(out, FRAME_MESSAGE, control_size, body.size);
    message_pack(control, out);
    buffer_add_slice(out, body);
    return true;
}

static bool is_expected(uint64_t kind, uint64_t control_size, uint64_t body_size, bool awaits_hello) {
    if (awaits_hello)
        return kind == FRAME_HELLO && control_size == 0 && body_size <= HELLO_BYTES_MAX;
    if (kind == FRAME_ALIVE)
        return control_size == 0 && body_size == 0;
    return kind == FRAME_MESSAGE && message_fits(control_size, body_size);
}

FrameResult frame_take(Slice *input, bool awaits_hello, Frame *frame) {
    Slice rest = *input;
    uint64_t kind = 0;
    uint64_t control_size = 0;
    uint64_t body_size = 0;
    if (!wire_uint(&rest, 1, &kind) || !wire_uint(&rest, 4, &control_size) ||
        !wire_uint(&rest, 4, &body_size))
        return FRAME_PARTIAL;
    if (!is_expected(kind, control_size, body_size, awaits_hello))
        return FRAME_DAMAGED;
    if (!wire_take(&rest, control_size, &frame->control) || !wire_take(&rest, body_size, &frame->body))
        return FRAME_PARTIAL;
    frame->kind = (FrameKind)kind;
    *input = rest;
    return FRAME_WHOLE;
}

static bool is_appliance_id(Slice id) {
    for (size_t i = 0; i < id.size; i++) {
        if (!g_ascii_isgraph(id.data[i]))
            return false;
    }
    return id.size > 0 && id.size <= APPLIANCE_ID_MAX;
}

char *hello_read(Slice hello, Role role, GError **error) {
    uint64_t version = 0;
    uint64_t letter = 0;
    if (wire_uint(&hello, 2, &version) && version > LINK_VERSION)
        fail(error,
             "it speaks version %u of the link, and this release only version %d\nhint: Upgrade this "
             "appliance.",
             (unsigned)version, LINK_VERSION);
    else if (version == 0 || !wire_uint(&hello, 1, &letter) || !is_appliance_id(hello))
        fail(error, "its hello is damaged");
    else if (letter != role_letters[role])
        fail(error, "it is not a %s", role_name(role));
    else
        return g_strndup((const char *)hello.data, hello.size);
    return NULL;
}

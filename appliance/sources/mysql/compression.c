#include "appliance/sources/mysql/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    /* MariaDB's first byte */
    ZLIB_MARK_MASK = 0xf0,
    ZLIB_MARK = 0x80,
    ZLIB_IS_RAW = 0x08,
    ZLIB_LENGTH_WIDTH_MASK = 0x07,
    DEFLATE_RATIO_MAX = 1032,
    /* MySQL's payload header */
    PAYLOAD_FIELD_END = 0,
    PAYLOAD_FIELD_COMPRESSION = 2,
    PAYLOAD_ZSTD = 0,
    PAYLOAD_UNCOMPRESSED = 255,
    UNPACK_STEP_BYTES = 1 << 20,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DCtx, ZSTD_freeDCtx)

bool inflate_event_part(Slice packed, Buffer *out) {
    uint64_t mark = 0;
    uint64_t size = 0;
    if (!wire_uint(&packed, 1, &mark) || (mark & ZLIB_MARK_MASK) != ZLIB_MARK ||
        !wire_uint_big_endian(&packed, mark & ZLIB_LENGTH_WIDTH_MASK, &size) || size > EVENT_SIZE_MAX ||
        size > packed.size * DEFLATE_RATIO_MAX)
        return false;
    z_stream stream = {
        .next_in = packed.data,
        .avail_in = (uInt)packed.size,
        .next_out = buffer_reserve(out, size),
        .avail_out = (uInt)size,
    };
    if (inflateInit2(&stream, mark & ZLIB_IS_RAW ? -MAX_WBITS : MAX_WBITS) != Z_OK)
        return false;
    bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    inflateEnd(&stream);
    out->size += is_whole ? size : 0;
    return is_whole;
}

bool inflate_column_value(Slice packed, Buffer *out) {
    if (packed.size > 0 && packed.data[0] != 0)
        return inflate_event_part(packed, out);
    wire_skip(&packed, 1); /* A value too short to gain is stored after a zero byte. */
    buffer_add_slice(out, packed);
    return true;
}

static bool read_payload_header(Slice *body, uint64_t *compression) {
    uint64_t field = 0;
    while (wire_packed(body, &field)) {
        Slice value;
        if (field == PAYLOAD_FIELD_END)
            return true;
        if (!wire_packed_bytes(body, &value) ||
            (field == PAYLOAD_FIELD_COMPRESSION && !wire_packed(&value, compression)))
            return false;
    }
    return false;
}

typedef struct {
    ZSTD_DCtx *zstd; /* NULL for a payload that is not compressed. */
    ZSTD_inBuffer input;
    bool in_frame;
    bool is_damaged;
} Unpacker;

static size_t unpack_some(Unpacker *unpacker, uint8_t *out, size_t size) {
    ZSTD_inBuffer *input = &unpacker->input;
    if (unpacker->zstd == NULL) {
        size = MIN(size, input->size - input->pos);
        memcpy(out, (const uint8_t *)input->src + input->pos, size);
        input->pos += size;
        return size;
    }
    ZSTD_outBuffer output = {.dst = out, .size = size};
    while (output.pos == 0 && !unpacker->is_damaged && (unpacker->in_frame || input->pos < input->size)) {
        size_t hint = ZSTD_decompressStream(unpacker->zstd, &output, input);
        unpacker->in_frame = hint != 0;
        bool is_cut_short = unpacker->in_frame && output.pos == 0 && input->pos == input->size;
        unpacker->is_damaged = ZSTD_isError(hint) || is_cut_short;
    }
    return output.pos;
}

/* Grows the buffer as bytes really come, since a damaged header could claim any size. */
static bool unpack_until(Unpacker *unpacker, Buffer *out, size_t size) {
    while (out->size < size) {
        size_t step = MIN(size - out->size, UNPACK_STEP_BYTES);
        size_t unpacked = unpack_some(unpacker, buffer_reserve(out, step), step);
        if (unpacked == 0 || unpacker->is_damaged)
            return false;
        out->size += unpacked;
    }
    return true;
}

bool payload_for_each_event(Slice body, EventVisitor visit, void *context, GError **error) {
    uint64_t compression = PAYLOAD_UNCOMPRESSED;
    if (!read_payload_header(&body, &compression) ||
        (compression != PAYLOAD_ZSTD && compression != PAYLOAD_UNCOMPRESSED))
        return fail_damaged(error, "a compressed transaction's header");
    g_autoptr(ZSTD_DCtx) zstd = compression == PAYLOAD_ZSTD ? ZSTD_createDCtx() : NULL;
    Unpacker unpacker = {.zstd = zstd, .input = {.src = body.data, .size = body.size}};
    g_auto(Buffer) bytes = {0};
    BinlogEvent event;
    while (unpack_until(&unpacker, &bytes, sizeof event.header)) {
        memcpy(&event.header, bytes.data, sizeof event.header);
        if (event.header.size < sizeof event.header || event.header.size > EVENT_SIZE_MAX ||
            !unpack_until(&unpacker, &bytes, event.header.size))
            break;
        event.body = slice_of(bytes.data + sizeof event.header, bytes.size - sizeof event.header);
        if (!visit(context, &event, error))
            return false;
        bytes.size = 0;
    }
    return (bytes.size == 0 && !unpacker.is_damaged) || fail_damaged(error, "a compressed transaction");
}

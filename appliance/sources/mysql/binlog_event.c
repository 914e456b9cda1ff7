#include "appliance/sources/mysql/binlog_event.h"

#include <isa-l/crc.h>

enum {
    CHECKSUM_CRC32 = 1,
    FLAG_FILE_IN_USE = 0x01,
};

bool fail_damaged(GError **error, const char *what) {
    return fail(error,
                "%s is damaged\n"
                "hint: Check the file with the server's binlog printer. If it is damaged on disk, follow a "
                "replica of this source, or copy the data again.",
                what);
}

/* ISA-L's CRC uses carry-less multiplication, and is several times as fast as zlib's. */
static bool checksum_matches(Slice bytes, EventHeader header) {
    uint32_t logged = 0;
    bytes.size -= EVENT_CHECKSUM_SIZE;
    memcpy(&logged, bytes.data + bytes.size, sizeof logged);
    uint32_t sum = 0;
    /* The server sets this flag in an open file without summing again. */
    if (header.type == EVENT_FORMAT) {
        header.flags &= ~FLAG_FILE_IN_USE;
        sum = crc32_gzip_refl(sum, (const uint8_t *)&header, sizeof header);
        wire_skip(&bytes, sizeof header);
    }
    return crc32_gzip_refl(sum, bytes.data, bytes.size) == logged;
}

bool binlog_event_read(Slice bytes, bool *has_checksum, BinlogEvent *event, GError **error) {
    event->body = bytes;
    if (!wire_copy(&event->body, &event->header, sizeof event->header) || event->header.size != bytes.size)
        return fail_damaged(error, "an event's header");
    bool is_format = event->header.type == EVENT_FORMAT;
    if (!is_format && !*has_checksum)
        return true;
    if (event->body.size < (size_t)EVENT_CHECKSUM_SIZE + is_format)
        return fail_damaged(error, "an event's length");
    event->body.size -= EVENT_CHECKSUM_SIZE;
    if (is_format)
        *has_checksum = event->body.data[event->body.size - 1] == CHECKSUM_CRC32;
    if (*has_checksum && !checksum_matches(bytes, event->header))
        return fail_damaged(error, "an event fails its checksum, so it");
    return true;
}

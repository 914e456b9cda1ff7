/* The frame of a binlog event. */
#pragma once

#include "proto/buffer.h"
#include "proto/error.h"

typedef enum {
    EVENT_QUERY = 2,
    EVENT_STOP = 3,
    EVENT_ROTATE = 4,
    EVENT_INTVAR = 5,
    EVENT_APPEND_BLOCK = 9,
    EVENT_DELETE_FILE = 11,
    EVENT_RAND = 13,
    EVENT_USER_VAR = 14,
    EVENT_FORMAT = 15,
    EVENT_XID = 16,
    EVENT_BEGIN_LOAD = 17,
    EVENT_EXECUTE_LOAD = 18,
    EVENT_TABLE_MAP = 19,
    EVENT_WRITE_ROWS_V1 = 23,
    EVENT_UPDATE_ROWS_V1 = 24,
    EVENT_DELETE_ROWS_V1 = 25,
    EVENT_INCIDENT = 26,
    EVENT_HEARTBEAT = 27,
    EVENT_IGNORABLE = 28,
    EVENT_ROWS_QUERY = 29,
    EVENT_WRITE_ROWS = 30,
    EVENT_UPDATE_ROWS = 31,
    EVENT_DELETE_ROWS = 32,
    EVENT_GTID = 33,
    EVENT_ANONYMOUS_GTID = 34,
    EVENT_PREVIOUS_GTIDS = 35,
    EVENT_TRANSACTION_CONTEXT = 36,
    EVENT_VIEW_CHANGE = 37,
    EVENT_XA_PREPARE = 38,
    EVENT_PARTIAL_UPDATE_ROWS = 39,
    EVENT_TRANSACTION_PAYLOAD = 40,
    EVENT_HEARTBEAT_V2 = 41,
    EVENT_TAGGED_GTID = 42,
    EVENT_MARIADB_ANNOTATE = 160,
    EVENT_MARIADB_CHECKPOINT = 161,
    EVENT_MARIADB_GTID = 162,
    EVENT_MARIADB_GTID_LIST = 163,
    EVENT_MARIADB_START_ENCRYPTION = 164,
    EVENT_COMPRESSED_QUERY = 165,
    EVENT_COMPRESSED_WRITE_ROWS_V1 = 166,
    EVENT_COMPRESSED_UPDATE_ROWS_V1 = 167,
    EVENT_COMPRESSED_DELETE_ROWS_V1 = 168,
    EVENT_COMPRESSED_WRITE_ROWS = 169,
    EVENT_COMPRESSED_UPDATE_ROWS = 170,
    EVENT_COMPRESSED_DELETE_ROWS = 171,
} EventType;

enum {
    EVENT_FLAG_USES_TEMPORARY_TABLE = 0x04,
    EVENT_FLAG_ARTIFICIAL = 0x20, /* Made up by the sender; not in the file. */
    EVENT_FLAG_IGNORABLE = 0x80,
    EVENT_CHECKSUM_SIZE = 4,
    EVENT_SIZE_MAX = 1 << 30, /* The servers' own limit. */
    BINLOG_FIRST_OFFSET = 4,
};

typedef struct __attribute__((packed)) {
    uint32_t time_s;
    uint8_t type;
    uint32_t server_id;
    uint32_t size;
    uint32_t end_offset; /* Modulo 2^32. */
    uint16_t flags;
} EventHeader;
_Static_assert(sizeof(EventHeader) == 19, "as in the binlog");

typedef struct {
    EventHeader header;
    Slice body; /* Without the checksum. */
} BinlogEvent;

/* Checks the size and the checksum. A format event says for itself whether it has one, and updates
 * *has_checksum for those that follow. */
bool binlog_event_read(Slice bytes, bool *has_checksum, BinlogEvent *event, GError **error);

/* Sets *error for an event whose content does not fit its length. Returns false. */
bool fail_damaged(GError **error, const char *what);

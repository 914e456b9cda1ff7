#include "appliance/sources/mysql/dump.h"

#include "appliance/sources/mysql/binlog_event.h"
#include "appliance/sources/mysql/server.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/client/sql_text.h"

#include <sys/ioctl.h>

#ifdef MARIADB_PACKAGE_VERSION
#include <ma_pvio.h>
#endif

enum {
    HEARTBEAT_NS = 250 * 1000 * 1000,
    PAUSE_LIMIT_S = 86400, /* How long the server waits while the puller is paused. */
    PACKET_HEADER_SIZE = 4,
    MARIADB_CAPABILITY_GTID = 4,
};

/* A server ends any other dump under the same id, so it must not be a replica's or another ringfeed's. */
static uint32_t new_server_id(void) {
    return g_random_int() | UINT32_C(1) << 31;
}

#ifdef MARIADB_PACKAGE_VERSION

/* Connector/C's own binlog calls parse the events, and fail on some of MySQL's. */
static bool request(Dump *dump, const char *file, uint32_t offset, const Buffer *gtids) {
    const enum enum_server_command dump_by_gtids = 0x1e;
    const uint16_t flags = 0;
    const uint32_t server_id = new_server_id();
    g_auto(Buffer) body = {0};
    if (gtids == NULL)
        buffer_add(&body, &offset, sizeof offset);
    buffer_add(&body, &flags, sizeof flags);
    buffer_add(&body, &server_id, sizeof server_id);
    if (gtids == NULL) {
        buffer_add_text(&body, file);
    } else {
        buffer_add_counted(&body, slice_of_text(file));
        buffer_add(&body, &(uint64_t){offset}, sizeof(uint64_t));
        buffer_add_counted(&body, buffer_slice(gtids));
    }
    MYSQL *mysql = dump->db->mysql;
    return mysql->methods->db_command(mysql, gtids == NULL ? COM_BINLOG_DUMP : dump_by_gtids,
                                      (const char *)body.data, body.size, true, NULL) == 0;
}

static bool receive(Dump *dump, Slice *packet) {
    unsigned long size = mysql_net_read_packet(dump->db->mysql);
    if (size == packet_error)
        return false;
    *packet = slice_of(dump->db->mysql->net.read_pos, size);
    return true;
}

static bool library_has_read_ahead(const Dump *dump) {
    const MARIADB_PVIO *socket = dump->db->mysql->net.pvio;
    return socket != NULL && socket->cache != NULL && socket->cache_pos < socket->cache + socket->cache_size;
}

#else

static bool request(Dump *dump, const char *file, uint32_t offset, const Buffer *gtids) {
    dump->stream = (MYSQL_RPL){
        .file_name_length = strlen(file),
        .file_name = file,
        .start_position = offset,
        .server_id = new_server_id(),
        .flags = gtids == NULL ? 0 : MYSQL_RPL_GTID,
        .gtid_set_encoded_size = gtids == NULL ? 0 : gtids->size,
        .gtid_set_arg = gtids == NULL ? NULL : gtids->data,
    };
    return mysql_binlog_open(dump->db->mysql, &dump->stream) == 0;
}

static bool receive(Dump *dump, Slice *packet) {
    if (mysql_binlog_fetch(dump->db->mysql, &dump->stream) != 0)
        return false;
    *packet = slice_of(dump->stream.buffer, dump->stream.size);
    return true;
}

/* Oracle's library does not tell. The cost is batches that are smaller than they could be. */
static bool library_has_read_ahead(const Dump *dump) {
    (void)dump;
    return false;
}

#endif

static bool start(Dump *dump, Db *db, const char *file, uint32_t offset, const Buffer *gtids,
                  GError **error) {
    *dump = (Dump){.db = db};
    return db_runf(db, error,
                   "SET @master_binlog_checksum = @@global.binlog_checksum, @source_binlog_checksum = "
                   "@@global.binlog_checksum, "
                   "@master_heartbeat_period = %d, @source_heartbeat_period = %d, @mariadb_slave_capability "
                   "= %d, net_write_timeout = %d",
                   HEARTBEAT_NS, HEARTBEAT_NS, MARIADB_CAPABILITY_GTID, PAUSE_LIMIT_S) &&
           (request(dump, file, offset, gtids) || db_fail(db, error));
}

bool dump_from_file(Dump *dump, Db *db, const char *file, uint64_t offset, GError **error) {
    return start(dump, db, file, (uint32_t)offset, NULL, error);
}

bool dump_after_gtids(Dump *dump, Db *db, const GtidSet *gtids, GError **error) {
    if (db->is_mariadb) {
        g_autofree char *text = gtid_set_format(gtids);
        g_autofree char *literal = sql_literal(text);
        return db_runf(db, error, "SET @slave_connect_state = %s", literal) &&
               start(dump, db, "", BINLOG_FIRST_OFFSET, NULL, error);
    }
    g_auto(Buffer) encoded = {0};
    gtid_set_encode(gtids, &encoded);
    return start(dump, db, "", BINLOG_FIRST_OFFSET, &encoded, error);
}

static bool explain_failure(Db *db, GError **error) {
    if (db_errno(db) == DB_ERROR_BINLOG_UNREADABLE)
        return fail(
            error,
            "%s cannot send its binlog from there; the file may have been purged or reset: %s\n"
            "hint: SHOW BINARY LOGS lists what it has. If changes are gone, copy the data again under a new "
            "--changefeed-id, and keep binlogs longer (binlog_expire_logs_seconds).",
            db->address->label, mysql_error(db->mysql));
    db_fail(db, error);
    server_explain_denial(db, "REPLICATION SLAVE, REPLICATION CLIENT", error);
    return false;
}

bool dump_next(Dump *dump, Slice *event, GError **error) {
    uint64_t status = 0;
    if (!receive(dump, event))
        return explain_failure(dump->db, error);
    dump->unread_bytes -= MIN(dump->unread_bytes, event->size + PACKET_HEADER_SIZE);
    if (!wire_uint(event, 1, &status) || status != 0)
        return fail_as(error, RF_ERROR_PASSING, "%s ended the binlog stream", dump->db->address->label);
    return true;
}

/* Asks the kernel only once all that it last reported has been read. */
bool dump_is_dry(Dump *dump) {
    if (dump->unread_bytes > 0 || library_has_read_ahead(dump))
        return false;
    int arrived = 0;
    if (ioctl(db_socket(dump->db), FIONREAD, &arrived) != 0)
        return true;
    /* Under TLS some of those bytes are framing. A record of n bytes holds at least a quarter as many. */
    dump->unread_bytes = (size_t)arrived / (dump->db->address->tls == TLS_DISABLED ? 1 : 4);
    return dump->unread_bytes == 0;
}

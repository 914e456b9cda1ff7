#include "sinks/mysql/client/db.h"

#include "sinks/mysql/client/db_errors.h"

#include <errmsg.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdarg.h>

enum {
    CONNECT_TIMEOUT_S = 10,
    KEEPALIVE_IDLE_S = 10,
    KEEPALIVE_INTERVAL_S = 5,
    KEEPALIVE_PROBES = 4,
    PACKET_MAX_BYTES = 1 << 30,
};

#define SESSION                                                                                              \
    "SET NAMES binary, time_zone = '+00:00', sql_mode = '', autocommit = 1, sql_auto_is_null = 0, "          \
    "sql_safe_updates = 0, sql_select_limit = 18446744073709551615, wait_timeout = 2147483"

bool db_fail(Db *db, GError **error) {
    unsigned number = db_errno(db);
    const char *hint = db_error_hint(number);
    g_autofree char *message = g_utf8_make_valid(mysql_error(db->mysql), -1);
    return fail_as(error, db_error_code(number), "%s: %s (error %u)%s%s", db->address->label, message, number,
                   hint == NULL ? "" : "\nhint: ", hint == NULL ? "" : hint);
}

static void set_tls(MYSQL *mysql, const DbAddress *address) {
#ifdef MARIADB_PACKAGE_VERSION
    my_bool encrypt = (my_bool)(address->tls != TLS_DISABLED);
    my_bool verify = (my_bool)(address->tls == TLS_VERIFY_IDENTITY);
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &encrypt);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
#else
    static const unsigned modes[] = {SSL_MODE_DISABLED, SSL_MODE_REQUIRED, SSL_MODE_VERIFY_IDENTITY};
    const bool fetch_key = true; /* caching_sha2_password needs it without TLS. */
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &modes[address->tls]);
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &fetch_key);
#endif
    if (address->tls == TLS_DISABLED)
        return;
    mysql_options(mysql, MYSQL_OPT_SSL_CA, db_address_text(address, "ssl-ca"));
    mysql_options(mysql, MYSQL_OPT_SSL_CERT, db_address_text(address, "ssl-cert"));
    mysql_options(mysql, MYSQL_OPT_SSL_KEY, db_address_text(address, "ssl-key"));
}

static MYSQL *new_handle(const DbAddress *address) {
    static gsize library_ready;
    if (g_once_init_enter(&library_ready)) {
        mysql_library_init(0, NULL, NULL);
        g_once_init_leave(&library_ready, 1);
    }
    MYSQL *mysql = mysql_init(NULL);
    const unsigned timeout_s = CONNECT_TIMEOUT_S;
    const unsigned protocol = MYSQL_PROTOCOL_TCP;
    const unsigned read_local_files = false;
    const unsigned long packet_max = PACKET_MAX_BYTES;
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &timeout_s);
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &read_local_files);
    mysql_options(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &packet_max);
    if (address->read_timeout_s != 0)
        mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &address->read_timeout_s);
    set_tls(mysql, address);
    return mysql;
}

int db_socket(const Db *db) {
#ifdef MARIADB_PACKAGE_VERSION
    return mysql_get_socket(db->mysql);
#else
    return db->mysql->net.fd;
#endif
}

/* A statement may rightly run for hours, so a dead peer is found by probes and not by a time limit. */
static void keep_alive(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_IDLE_S}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){KEEPALIVE_INTERVAL_S}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){KEEPALIVE_PROBES}, sizeof(int));
}

static bool start_session(Db *db, GError **error) {
    if (db->address->tls != TLS_DISABLED && mysql_get_ssl_cipher(db->mysql) == NULL)
        return fail(
            error,
            "%s does not offer TLS\nhint: Give the server a certificate, or set ssl-mode=disabled in %s.",
            db->address->label, db->address->flag);
    keep_alive(db_socket(db));
    db->is_mariadb = strstr(mysql_get_server_info(db->mysql), "MariaDB") != NULL;
    if (!db_runf(db, error, SESSION ", %s = 0", db->is_mariadb ? "max_statement_time" : "max_execution_time"))
        return false;
    g_autoptr(DbRows) rows =
        db_query(db, error, "SELECT @@max_allowed_packet, SUBSTRING_INDEX(@@version, '-', 1)");
    MYSQL_ROW row = rows == NULL ? NULL : mysql_fetch_row(rows);
    if (row == NULL)
        return false;
    db->max_packet_bytes = db_number(row[0]);
    g_auto(GStrv) parts = g_strsplit(row[1], ".", 3);
    for (char **part = parts; *part != NULL; part++)
        db->version = db->version * 100 + (uint32_t)db_number(*part);
    return true;
}

static int open_file(void **file, const char *name, void *db) {
    (void)name;
    *file = db;
    return 0;
}

static int read_from_file(void *file, char *out, unsigned size_max) {
    Db *db = file;
    if (db->file_rest.size == 0 && db->read_file != NULL)
        db->file_rest = db->read_file(db->file_context);
    size_t size = MIN(db->file_rest.size, size_max);
    if (size > 0)
        wire_copy(&db->file_rest, out, size);
    return (int)size;
}

static void close_file(void *file) {
    ((Db *)file)->file_rest.size = 0;
}

static int describe_file_error(void *file, char *message, unsigned size_max) {
    (void)file;
    g_strlcpy(message, "the rows could not be read", size_max);
    return CR_UNKNOWN_ERROR;
}

/* The library's own handler would open any file that the server names. */
static void serve_files_from_memory(Db *db) {
    const unsigned is_allowed = true;
    mysql_options(db->mysql, MYSQL_OPT_LOCAL_INFILE, &is_allowed);
    mysql_set_local_infile_handler(db->mysql, open_file, read_from_file, close_file, describe_file_error, db);
}

static Db *open_db(const DbAddress *address, bool loads, GError **error) {
    g_autoptr(Db) db = g_new0(Db, 1);
    db->address = db_address_ref(address);
    db->mysql = new_handle(address);
    if (loads)
        serve_files_from_memory(db);
    if (mysql_real_connect(db->mysql, address->host, address->user, address->password, NULL, address->port,
                           NULL, CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS) == NULL) {
        db_fail(db, error);
        g_prefix_error(error, "could not connect to ");
        return NULL;
    }
    return start_session(db, error) ? g_steal_pointer(&db) : NULL;
}

Db *db_connect(const DbAddress *address, GError **error) {
    return open_db(address, false, error);
}

Db *db_connect_for_loading(const DbAddress *address, GError **error) {
    return open_db(address, true, error);
}

void db_close(Db *db) {
    mysql_close(db->mysql);
    db_address_unref(db->address);
    g_free(db);
}

bool db_run(Db *db, Slice sql, GError **error) {
    int status = mysql_real_query(db->mysql, (const char *)sql.data, sql.size) == 0 ? 0 : 1;
    while (status == 0) {
        mysql_free_result(mysql_store_result(db->mysql));
        status = db_errno(db) != 0 ? 1 : mysql_next_result(db->mysql);
    }
    return status < 0 || db_fail(db, error);
}

bool db_load(Db *db, const char *sql, DbFileReader read_file, void *context, GError **error) {
    db->read_file = read_file;
    db->file_context = context;
    bool is_loaded = mysql_query(db->mysql, sql) == 0;
    db->read_file = NULL;
    return is_loaded || db_fail(db, error);
}

bool db_runf(Db *db, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return db_run(db, slice_of_text(sql), error);
}

G_GNUC_PRINTF(3, 0) static DbRows *query(Db *db, GError **error, const char *format, va_list arguments) {
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    DbRows *rows = mysql_query(db->mysql, sql) == 0 ? mysql_store_result(db->mysql) : NULL;
    if (rows == NULL)
        db_fail(db, error);
    return rows;
}

DbRows *db_query(Db *db, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    DbRows *rows = query(db, error, format, arguments);
    va_end(arguments);
    return rows;
}

char *db_value(Db *db, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(DbRows) rows = query(db, error, format, arguments);
    va_end(arguments);
    if (rows == NULL)
        return NULL;
    MYSQL_ROW row = mysql_fetch_row(rows);
    return g_strdup(row == NULL || row[0] == NULL ? "" : row[0]);
}

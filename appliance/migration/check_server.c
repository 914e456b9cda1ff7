/* What the checks read from either server. */
#include "appliance/migration/check_private.h"

#define VARIABLES                                                                                            \
    "'version', 'log_bin', 'binlog_format', 'binlog_row_metadata', 'binlog_row_value_options', "             \
    "'binlog_expire_logs_seconds', 'gtid_mode', 'max_allowed_packet', 'lower_case_table_names', "            \
    "'read_only', 'super_read_only', 'event_scheduler', 'log_slave_updates', 'log_replica_updates', "        \
    "'log_bin_trust_function_creators', 'binlog_row_image'"

static bool read_variables(CheckedServer *server, GError **error) {
    g_autoptr(DbRows) rows =
        db_query(server->db, error, "SHOW GLOBAL VARIABLES WHERE variable_name IN (" VARIABLES ")");
    if (rows == NULL)
        return false;
    server->variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;)
        g_hash_table_insert(server->variables, g_strdup(row[0]), g_strdup(row[1]));
    return true;
}

bool checked_server_open(CheckedServer *server, const DbAddress *address, GError **error) {
    server->db = db_connect(address, error);
    if (server->db == NULL)
        return false;
    server->grants = grants_read(server->db, error);
    if (server->grants != NULL && db_runf(server->db, error, "SET lock_wait_timeout = 1") &&
        read_variables(server, error))
        return true;
    checked_server_close(server);
    return false;
}

void checked_server_close(CheckedServer *server) {
    g_clear_pointer(&server->db, db_close);
    g_clear_pointer(&server->grants, grants_free);
    g_clear_pointer(&server->variables, g_hash_table_unref);
}

const char *checked_variable(const CheckedServer *server, const char *name) {
    const char *value = g_hash_table_lookup(server->variables, name);
    return value == NULL ? "" : value;
}

bool checked_variable_is(const CheckedServer *server, const char *name, const char *value) {
    return g_ascii_strcasecmp(checked_variable(server, name), value) == 0;
}

char *checked_setting_remedy(const CheckedServer *server, const char *name, const char *value) {
    if (server->db->is_mariadb)
        return g_strdup_printf("Run SET GLOBAL %s = %s there and put it in its configuration file", name,
                               value);
    return g_strdup_printf("Run SET PERSIST %s = %s there", name, value);
}

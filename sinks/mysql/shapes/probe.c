/* Which shapes a server takes from this account, with errors as strict as SQL's. */
#include "sinks/mysql/shapes/shapes.h"

typedef struct {
    const char *name;
    const char *value;
} Variable;

/* With another value a rows event may pass over an error, reach another database, or go a way that has not
 * been tested. */
static const Variable binlog_needs[] = {
    {"slave_exec_mode", "STRICT"}, {"replica_exec_mode", "STRICT"}, {"rbr_exec_mode", "STRICT"},
    {"slave_skip_errors", "OFF"},  {"replica_skip_errors", "OFF"},  {"wsrep_on", "OFF"},
    {"replicate_rewrite_db", ""},
};

static const char *const other_names[] = {"local_infile", "log_bin", "binlog_format", "server_id"};

static GHashTable *read_variables(Db *db, GError **error) {
    g_autoptr(GString) names = g_string_new("''");
    for (size_t i = 0; i < G_N_ELEMENTS(binlog_needs); i++)
        g_string_append_printf(names, ",'%s'", binlog_needs[i].name);
    for (size_t i = 0; i < G_N_ELEMENTS(other_names); i++)
        g_string_append_printf(names, ",'%s'", other_names[i]);
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW VARIABLES WHERE variable_name IN (%s)", names->str);
    if (rows == NULL)
        return NULL;
    GHashTable *variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;)
        g_hash_table_insert(variables, g_strdup(row[0]), g_strdup(row[1]));
    return variables;
}

static bool has_value(GHashTable *variables, const char *name, const char *value) {
    return g_strcmp0(g_hash_table_lookup(variables, name), value) == 0;
}

static bool allows_binlog(const Db *db, GHashTable *variables) {
    for (size_t i = 0; i < G_N_ELEMENTS(binlog_needs); i++) {
        const Variable *need = &binlog_needs[i];
        if (g_hash_table_contains(variables, need->name) && !has_value(variables, need->name, need->value))
            return false;
    }
    bool logs_statements =
        has_value(variables, "log_bin", "ON") && has_value(variables, "binlog_format", "STATEMENT");
    /* A server that only speaks MySQL's protocol has no such setting. */
    return g_hash_table_contains(variables, db_exec_mode_variable(db)) && !logs_statements;
}

static bool try_load_data(Session *session, GError **error) {
    return db_load(session->db, "LOAD DATA LOCAL INFILE '' INTO TABLE ringfeed_meta.format", NULL, NULL,
                   error);
}

/* A refusal is an answer; only a lost connection is an error. */
static bool try_shape(Session *session, bool (*attempt)(Session *, GError **), bool *works, GError **error) {
    g_autoptr(GError) cause = NULL;
    *works = attempt(session, &cause);
    if (!error_is(cause, RF_ERROR_PASSING))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool shapes_probe(Session *session, GError **error) {
    ServerShapes *shapes = &session->shapes;
    if (shapes->is_probed)
        return true;
    g_autoptr(GHashTable) variables = read_variables(session->db, error);
    if (variables == NULL)
        return false;
    shapes->is_probed = true;
    shapes->server_id = (uint32_t)db_number(g_hash_table_lookup(variables, "server_id"));
    bool wants_binlog = session->sink->uses_binlog && allows_binlog(session->db, variables);
    bool wants_load_data = session->sink->uses_load_data && has_value(variables, "local_infile", "ON");
    return (!wants_binlog || try_shape(session, binlog_send_format, &shapes->has_binlog, error)) &&
           (!wants_load_data || try_shape(session, try_load_data, &shapes->has_load_data, error));
}

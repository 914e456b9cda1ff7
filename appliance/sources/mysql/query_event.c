#include "appliance/sources/mysql/query_event.h"

#include "appliance/sources/mysql/compression.h"

typedef enum {
    STATUS_OPTIONS = 0,
    STATUS_SQL_MODE = 1,
    STATUS_AUTO_INCREMENT = 3,
    STATUS_CHARSETS = 4,
    STATUS_TIME_ZONE = 5,
    STATUS_CATALOG = 6,
    STATUS_TIME_NAMES = 7,
    STATUS_DATABASE_CHARSET = 8,
    STATUS_TABLES_FOR_UPDATE = 9,
    STATUS_DATA_WRITTEN = 10,
    STATUS_INVOKER = 11,
    STATUS_UPDATED_DATABASES = 12,
    STATUS_MICROSECONDS = 13,
    STATUS_EXPLICIT_TIMESTAMPS = 16,
    STATUS_DDL_XID = 17,
    STATUS_UTF8MB4_COLLATION = 18,
    STATUS_REQUIRE_PRIMARY_KEY = 19,
    STATUS_TABLE_ENCRYPTION = 20,
    STATUS_MARIADB_MICROSECONDS = 128,
    STATUS_MARIADB_XID = 129,
    STATUS_MARIADB_ALTER_PHASE = 130,
} StatusCode;

enum {
    OPTION_NO_CHECK_CONSTRAINTS = 1 << 15, /* MariaDB */
    OPTION_EXPLICIT_TIMESTAMPS = 1 << 24,  /* MariaDB */
    OPTION_NO_FOREIGN_KEY_CHECKS = 1 << 26,
    OPTION_IF_EXISTS = 1 << 28, /* MariaDB */
    ALTER_PHASE_START = 2,
    ALTER_PHASE_COMMIT = 4,
    ALTER_PHASE_ROLLBACK = 8,
    TOO_MANY_DATABASES = 254,
    COLLATION_UTF8MB3 = 33,
};

/* The widths of the entries that are skipped. */
static const uint8_t skipped_widths[UINT8_MAX + 1] = {
    [STATUS_DATABASE_CHARSET] = 2, [STATUS_TABLES_FOR_UPDATE] = 8,   [STATUS_DATA_WRITTEN] = 4,
    [STATUS_DDL_XID] = 8,          [STATUS_REQUIRE_PRIMARY_KEY] = 1, [STATUS_MARIADB_XID] = 8,
};

static bool add_setting(QueryEvent *query, const char *name, uint64_t value) {
    if (query->setting_count == QUERY_SETTINGS_MAX)
        return false;
    query->settings[query->setting_count++] = (QuerySetting){name, value};
    return true;
}

static bool read_setting(Slice *status, size_t width, const char *name, QueryEvent *query) {
    uint64_t value = 0;
    return wire_uint(status, width, &value) && add_setting(query, name, value);
}

static bool read_options(Slice *status, bool is_mariadb, QueryEvent *query) {
    uint64_t options = 0;
    if (!wire_uint(status, 4, &options) ||
        !add_setting(query, "foreign_key_checks", !(options & OPTION_NO_FOREIGN_KEY_CHECKS)))
        return false;
    return !is_mariadb ||
           (add_setting(query, "check_constraint_checks", !(options & OPTION_NO_CHECK_CONSTRAINTS)) &&
            add_setting(query, "explicit_defaults_for_timestamp",
                        (options & OPTION_EXPLICIT_TIMESTAMPS) != 0) &&
            add_setting(query, "sql_if_exists", (options & OPTION_IF_EXISTS) != 0));
}

static bool read_charsets(Slice *status, QueryEvent *query) {
    uint16_t collations[3];
    if (!wire_copy(status, collations, sizeof collations))
        return false;
    query->client_collation = collations[0];
    query->connection_collation = collations[1];
    query->server_collation = collations[2];
    return true;
}

static bool read_name(Slice *from, size_t size, char out[static UINT8_MAX + 1]) {
    if (size > UINT8_MAX || !wire_copy(from, out, size))
        return false;
    out[size] = '\0';
    return true;
}

static bool skip_database_names(Slice *status) {
    uint64_t count = 0;
    if (!wire_uint(status, 1, &count))
        return false;
    for (uint64_t i = 0; i < count && count != TOO_MANY_DATABASES; i++) {
        if (!wire_skip(status, strnlen((const char *)status->data, status->size) + 1))
            return false;
    }
    return true;
}

static bool read_alter_phase(Slice *status, QueryEvent *query) {
    uint64_t phase = 0;
    if (!wire_uint(status, 1, &phase))
        return false;
    query->is_tentative = (phase & (ALTER_PHASE_START | ALTER_PHASE_ROLLBACK)) != 0;
    return wire_skip(status, phase & (ALTER_PHASE_COMMIT | ALTER_PHASE_ROLLBACK) ? 8 : 0);
}

static bool read_status_entry(Slice *status, uint8_t code, bool is_mariadb, QueryEvent *query) {
    uint64_t number = 0;
    Slice unused;
    switch (code) {
    case STATUS_OPTIONS:
        return read_options(status, is_mariadb, query);
    case STATUS_SQL_MODE:
        return wire_uint(status, 8, &query->sql_mode);
    case STATUS_AUTO_INCREMENT:
        return read_setting(status, 2, "auto_increment_increment", query) &&
               read_setting(status, 2, "auto_increment_offset", query);
    case STATUS_CHARSETS:
        return read_charsets(status, query);
    case STATUS_TIME_ZONE:
        return wire_uint(status, 1, &number) && read_name(status, number, query->time_zone);
    case STATUS_CATALOG:
        return wire_counted(status, 1, &unused);
    case STATUS_TIME_NAMES:
        return read_setting(status, 2, "lc_time_names", query);
    case STATUS_INVOKER:
        return wire_counted(status, 1, &unused) && wire_uint(status, 1, &number) && wire_skip(status, number);
    case STATUS_UPDATED_DATABASES:
        return skip_database_names(status);
    case STATUS_MICROSECONDS:
    case STATUS_MARIADB_MICROSECONDS:
        if (!wire_uint(status, 3, &number))
            return false;
        query->time_us += (int64_t)number;
        return true;
    case STATUS_EXPLICIT_TIMESTAMPS:
        return read_setting(status, 1, "explicit_defaults_for_timestamp", query);
    case STATUS_UTF8MB4_COLLATION:
        return read_setting(status, 2, "default_collation_for_utf8mb4", query);
    case STATUS_TABLE_ENCRYPTION:
        return read_setting(status, 1, "default_table_encryption", query);
    case STATUS_MARIADB_ALTER_PHASE:
        return read_alter_phase(status, query);
    default:
        /* Servers add entries at the end, so an unknown one ends what can be read. */
        return wire_skip(status, skipped_widths[code] != 0 ? skipped_widths[code] : status->size);
    }
}

static bool read_body(Slice body, bool is_mariadb, QueryEvent *query) {
    const size_t thread_and_duration_size = 8;
    const size_t error_code_size = 2;
    uint64_t database_size = 0;
    Slice status;
    if (!wire_skip(&body, thread_and_duration_size) || !wire_uint(&body, 1, &database_size) ||
        !wire_skip(&body, error_code_size) || !wire_counted(&body, 2, &status) ||
        !read_name(&body, database_size, query->database) || !wire_skip(&body, 1))
        return false;
    query->text = body;
    uint8_t code = 0;
    while (wire_copy(&status, &code, 1)) {
        if (!read_status_entry(&status, code, is_mariadb, query))
            return false;
    }
    return true;
}

bool query_event_read(const BinlogEvent *event, bool is_mariadb, Buffer *scratch, QueryEvent *query,
                      GError **error) {
    *query = (QueryEvent){.time_us = (int64_t)event->header.time_s * G_USEC_PER_SEC,
                          .client_collation = COLLATION_UTF8MB3};
    if (!read_body(event->body, is_mariadb, query))
        return fail_damaged(error, "a query event");
    if (event->header.type != EVENT_COMPRESSED_QUERY)
        return true;
    scratch->size = 0;
    if (!inflate_event_part(query->text, scratch))
        return fail_damaged(error, "a compressed query event");
    query->text = buffer_slice(scratch);
    return true;
}

static Pb__Ddl__Kind ddl_kind(StatementKind kind) {
    static const Pb__Ddl__Kind kinds[] = {
        [STATEMENT_CREATE_DATABASE] = PB__DDL__KIND__CREATE_DATABASE,
        [STATEMENT_ALTER_DATABASE] = PB__DDL__KIND__ALTER_DATABASE,
        [STATEMENT_DROP_DATABASE] = PB__DDL__KIND__DROP_DATABASE,
        [STATEMENT_CREATE_TABLE] = PB__DDL__KIND__CREATE_TABLE,
        [STATEMENT_ALTER_TABLE] = PB__DDL__KIND__ALTER_TABLE,
        [STATEMENT_DROP_TABLE] = PB__DDL__KIND__DROP_TABLE,
        [STATEMENT_TRUNCATE_TABLE] = PB__DDL__KIND__TRUNCATE_TABLE,
        [STATEMENT_RENAME_TABLE] = PB__DDL__KIND__RENAME_TABLE,
        [STATEMENT_VIEW] = PB__DDL__KIND__VIEW,
        [STATEMENT_ROUTINE] = PB__DDL__KIND__ROUTINE,
        [STATEMENT_TRIGGER] = PB__DDL__KIND__TRIGGER,
        [STATEMENT_EVENT] = PB__DDL__KIND__EVENT,
    };
    return kinds[kind];
}

static Pb__DdlName *new_name(const ScannedName *scanned) {
    static const Pb__DdlName__Role roles[] = {
        [NAME_SUBJECT] = PB__DDL_NAME__ROLE__SUBJECT,
        [NAME_NEW] = PB__DDL_NAME__ROLE__NEW,
        [NAME_MENTIONED] = PB__DDL_NAME__ROLE__MENTIONED,
    };
    Pb__DdlName *name = g_new(Pb__DdlName, 1);
    pb__ddl_name__init(name);
    name->role = roles[scanned->role];
    name->database = scanned->database;
    name->table = scanned->table;
    name->offset = scanned->offset;
    name->size = scanned->size;
    return name;
}

static Pb__Setting *new_setting(const QuerySetting *logged) {
    Pb__Setting *setting = g_new(Pb__Setting, 1);
    pb__setting__init(setting);
    setting->name = (char *)logged->name;
    setting->value = logged->value;
    return setting;
}

void query_event_pack_ddl(const QueryEvent *query, const ScannedStatement *statement, Pb__Ddl ddl,
                          Buffer *out) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < statement->names->len; i++)
        g_ptr_array_add(names, new_name(&g_array_index(statement->names, ScannedName, i)));
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < query->setting_count; i++)
        g_ptr_array_add(settings, new_setting(&query->settings[i]));
    ddl.kind = ddl_kind(statement->kind);
    ddl.text = field_of_slice(slice_of(query->text.data, statement->size));
    ddl.names = (Pb__DdlName **)names->pdata;
    ddl.n_names = names->len;
    ddl.has_references = statement->has_references;
    ddl.names_constraint = statement->names_constraint;
    ddl.may_swap_data = statement->may_swap_data;
    ddl.fills_unlogged_values = statement->fills_unlogged_values;
    ddl.database = (char *)query->database;
    ddl.time_us = query->time_us;
    ddl.sql_mode = query->sql_mode;
    ddl.client_collation = query->client_collation;
    ddl.connection_collation = query->connection_collation;
    ddl.server_collation = query->server_collation;
    ddl.time_zone = (char *)query->time_zone;
    ddl.settings = (Pb__Setting **)settings->pdata;
    ddl.n_settings = settings->len;
    message_pack(&ddl, out);
}

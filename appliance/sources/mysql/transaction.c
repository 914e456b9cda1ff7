#include "appliance/sources/mysql/transaction.h"

#include "appliance/sources/mysql/compression.h"
#include "appliance/sources/mysql/create_select.h"
#include "appliance/sources/mysql/query_event.h"
#include "appliance/sources/mysql/rows_event.h"
#include "proto/span.h"

enum {
    SCRATCH_KEEP_BYTES = 1 << 20,
    QUOTED_TEXT_MAX = 200,
    COLLATION_UTF8MB4 = 45,
};

typedef struct {
    uint64_t ts;
    Spool *spool;
} Prepared;

struct Transactions {
    const ServerFacts *server;
    uint32_t server_version;
    const char *spool_folder;
    Cutter *cutter;
    GHashTable *prepared; /* By XID. */
    Buffer scratch;

    bool is_open;
    GroupStart group;
    uint32_t event_distance; /* From the group's start to the event in hand. */
    Spool *spool;
    uint64_t lasting_size;  /* How much of the spool a ROLLBACK does not undo. */
    GHashTable *savepoints; /* The spool's size, by name. */
    char *xid;
};

static void prepared_free(void *data) {
    Prepared *prepared = data;
    spool_free(prepared->spool);
    g_free(prepared);
}

Transactions *transactions_new(const ServerFacts *server, const char *spool_folder, Cutter *cutter) {
    Transactions *transactions = g_new0(Transactions, 1);
    transactions->server = server;
    transactions->spool_folder = spool_folder;
    transactions->cutter = cutter;
    transactions->prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, prepared_free);
    transactions->savepoints = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    transactions->spool = spool_new(spool_folder);
    return transactions;
}

void transactions_free(Transactions *transactions) {
    g_hash_table_unref(transactions->prepared);
    g_hash_table_unref(transactions->savepoints);
    spool_free(transactions->spool);
    buffer_free(&transactions->scratch);
    g_free(transactions->xid);
    g_free(transactions);
}

void transactions_set_server_version(Transactions *transactions, uint32_t version) {
    transactions->server_version = version;
}

uint64_t transactions_oldest_prepared_ts(const Transactions *transactions) {
    uint64_t oldest_ts = 0;
    GHashTableIter all;
    void *value = NULL;
    g_hash_table_iter_init(&all, transactions->prepared);
    while (g_hash_table_iter_next(&all, NULL, &value)) {
        const Prepared *prepared = value;
        oldest_ts = oldest_ts == 0 ? prepared->ts : MIN(oldest_ts, prepared->ts);
    }
    return oldest_ts;
}

bool transaction_is_open(const Transactions *transactions) {
    return transactions->is_open;
}

void transaction_abandon(Transactions *transactions) {
    transactions->is_open = false;
    spool_truncate(transactions->spool, 0);
    transactions->lasting_size = 0;
    buffer_reset(&transactions->scratch, SCRATCH_KEEP_BYTES);
    if (g_hash_table_size(transactions->savepoints) > 0)
        g_hash_table_remove_all(transactions->savepoints);
    g_clear_pointer(&transactions->xid, g_free);
}

void transaction_begin(Transactions *transactions, GroupStart start) {
    transaction_abandon(transactions);
    transactions->is_open = true;
    transactions->group = start;
}

static bool commit(Transactions *transactions, Spool *spool, GError **error) {
    const GroupStart *group = &transactions->group;
    Commit done = {group->ts, group->commit_time_us, group->origin, .is_of_xa = spool != transactions->spool};
    if (group->is_wanted && !cutter_add_transaction(transactions->cutter, spool, &done, error))
        return false;
    transaction_abandon(transactions);
    return true;
}

static bool prepare(Transactions *transactions, Slice body, GError **error) {
    uint64_t is_one_phase = 0;
    if (!wire_uint(&body, 1, &is_one_phase) || (!is_one_phase && transactions->xid == NULL))
        return fail_damaged(error, "an XA PREPARE");
    if (is_one_phase)
        return commit(transactions, transactions->spool, error);
    if (!spool_park(transactions->spool, error))
        return false;
    Prepared prepared = {transactions->group.ts, transactions->spool};
    g_hash_table_replace(transactions->prepared, g_steal_pointer(&transactions->xid),
                         g_memdup2(&prepared, sizeof prepared));
    transactions->spool = spool_new(transactions->spool_folder);
    transaction_abandon(transactions);
    return true;
}

static bool decide(Transactions *transactions, const char *xid, bool commits, GError **error) {
    const Prepared *prepared = g_hash_table_lookup(transactions->prepared, xid);
    if (commits && prepared == NULL && transactions->group.is_wanted)
        return fail(
            error,
            "XA transaction %s commits here, but was prepared before the changefeed's start\n"
            "hint: Start a new changefeed from before its XA PREPARE, or from a copy made after this commit.",
            xid);
    if (commits && prepared != NULL && !commit(transactions, prepared->spool, error))
        return false;
    g_hash_table_remove(transactions->prepared, xid);
    transaction_abandon(transactions);
    return true;
}

/* The servers compare savepoints' names without case, and without the accents of Latin and Greek letters. */
static char *savepoint_key(const char *name) {
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    GString *key = g_string_new(NULL);
    for (const char *next = valid; *next != '\0'; next = g_utf8_next_char(next)) {
        gunichar letter = g_utf8_get_char(next);
        GUnicodeScript script = g_unichar_get_script(letter);
        if (script == G_UNICODE_SCRIPT_LATIN || script == G_UNICODE_SCRIPT_GREEK)
            g_unichar_fully_decompose(letter, false, &letter, 1);
        g_string_append_unichar(key, g_unichar_toupper(letter));
    }
    return g_string_free(key, false);
}

/* A savepoint set before the first logged row is not logged, so an unknown name means the beginning. */
static void roll_back_to(Transactions *transactions, const char *name) {
    g_autofree char *key = savepoint_key(name);
    uint64_t size = GPOINTER_TO_SIZE(g_hash_table_lookup(transactions->savepoints, key));
    spool_truncate(transactions->spool, MIN(size, spool_size(transactions->spool)));
}

/* Rows of tables without transactions are logged in groups of their own, so these rows are all undone. But
 * the table that a failed CREATE OR REPLACE dropped stays dropped. */
static bool roll_back(Transactions *transactions, GError **error) {
    spool_truncate(transactions->spool, MIN(transactions->lasting_size, spool_size(transactions->spool)));
    return commit(transactions, transactions->spool, error);
}

/* Whether every name that the statement changes lies in a database that is left alone. */
static bool is_internal(const ScannedStatement *statement) {
    bool has_subject = false;
    for (guint i = 0; i < statement->names->len; i++) {
        const ScannedName *name = &g_array_index(statement->names, ScannedName, i);
        if (name->role == NAME_MENTIONED)
            continue;
        if (!database_is_internal(name->database))
            return false;
        has_subject = true;
    }
    return has_subject;
}

static bool refuse_statement(Slice text, GError **error) {
    g_autofree char *start =
        g_utf8_make_valid((const char *)text.data, (gssize)MIN(text.size, QUOTED_TEXT_MAX));
    return fail(
        error,
        "rows were changed by a statement that is logged as text: %s\n"
        "hint: Set binlog_format=ROW on the source, in every session. This change cannot be replicated: "
        "copy the data again, under a new --changefeed-id.",
        start);
}

static void fold_name(char **name) {
    g_autofree char *spelled = *name;
    *name = spelled == NULL ? NULL : span_fold(spelled);
}

static void fold_names(GArray *names) {
    for (guint i = 0; i < names->len; i++) {
        fold_name(&g_array_index(names, ScannedName, i).database);
        fold_name(&g_array_index(names, ScannedName, i).table);
    }
}

static bool add_ddl(Transactions *transactions, const QueryEvent *query, const ScannedStatement *statement,
                    GError **error) {
    if (!transactions->group.is_wanted || query->is_tentative || is_internal(statement))
        return true;
    if (statement->kind == STATEMENT_DML)
        return refuse_statement(query->text, error);
    const ServerFacts *server = transactions->server;
    g_autofree char *offset = NULL;
    if (g_str_equal(query->time_zone, "SYSTEM") &&
        (offset = server->system_time_offset(server->context, query->time_us, error)) == NULL)
        return false;
    Pb__Ddl ddl = PB__DDL__INIT;
    ddl.from_mariadb = server->is_mariadb;
    ddl.system_time_zone = (char *)server->system_time_zone;
    ddl.system_time_offset = offset;
    if (server->folds_names)
        fold_names(statement->names);
    Origin origin = transactions->group.origin;
    origin.header.offset += transactions->event_distance;
    g_auto(Buffer) packed_origin = {0};
    origin_pack(&origin, &packed_origin);
    ddl.origin = field_of_slice(buffer_slice(&packed_origin));
    g_auto(Buffer) packed = {0};
    query_event_pack_ddl(query, statement, ddl, &packed);
    PendingHeader header = {.kind = PENDING_DDL};
    return spool_add(transactions->spool, slice_of(&header, sizeof header), buffer_slice(&packed), error);
}

static bool follow_statement(Transactions *transactions, const QueryEvent *query,
                             const ScannedStatement *statement, GError **error) {
    const char *label = statement->label == NULL ? "" : statement->label;
    switch (statement->kind) {
    case STATEMENT_BEGIN:
    case STATEMENT_XA_START:
        transactions->group.is_standalone = false;
        return true;
    case STATEMENT_COMMIT:
        return commit(transactions, transactions->spool, error);
    case STATEMENT_ROLLBACK:
        return roll_back(transactions, error);
    case STATEMENT_SAVEPOINT:
        g_hash_table_replace(transactions->savepoints, savepoint_key(label),
                             GSIZE_TO_POINTER(spool_size(transactions->spool)));
        return true;
    case STATEMENT_ROLLBACK_TO:
        roll_back_to(transactions, label);
        return true;
    case STATEMENT_XA_END:
        g_free(transactions->xid);
        transactions->xid = g_strdup(label);
        return true;
    case STATEMENT_XA_COMMIT:
    case STATEMENT_XA_ROLLBACK:
        return decide(transactions, label, statement->kind == STATEMENT_XA_COMMIT, error);
    case STATEMENT_RELEASE_SAVEPOINT:
    case STATEMENT_IGNORED:
        break;
    default:
        if (!add_ddl(transactions, query, statement, error))
            return false;
        if (statement->kind == STATEMENT_DROP_TABLE)
            transactions->lasting_size = spool_size(transactions->spool);
    }
    return !transactions->group.is_standalone || commit(transactions, transactions->spool, error);
}

static bool starts_with(Slice text, const char *start) {
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static bool contains(Slice text, const char *part) {
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* For savepoints, CREATE ... SELECT, and CREATE ... LIKE a temporary table, the server logs a text of its own
 * making. That is in UTF-8, whatever the event says about the client. */
static bool is_written_by_server(const Transactions *transactions, const BinlogEvent *event, Slice text) {
    if (starts_with(text, "SAVEPOINT ") || starts_with(text, "ROLLBACK TO "))
        return true;
    bool may_be = !transactions->group.is_standalone ||
                  (event->header.flags & EVENT_FLAG_USES_TEMPORARY_TABLE) ||
                  contains(text, "START TRANSACTION");
    return may_be && starts_with(text, "CREATE ") && contains(text, " (\n  ") &&
           g_utf8_validate_len((const char *)text.data, text.size, NULL);
}

static bool add_query(Transactions *transactions, const BinlogEvent *event, GError **error) {
    QueryEvent query;
    if (!query_event_read(event, transactions->server->is_mariadb, &transactions->scratch, &query, error))
        return false;
    Slice body = event->body;
    wire_copy(&body, &transactions->group.origin.header.thread_id, sizeof(uint32_t));
    if (is_written_by_server(transactions, event, query.text))
        query.client_collation = query.connection_collation = COLLATION_UTF8MB4;
    ScanContext context = {
        .database = query.database,
        .charset = charset_of_collation(query.client_collation),
        .sql_mode = query.sql_mode,
        .server_version = transactions->server_version,
        .is_mariadb = transactions->server->is_mariadb,
    };
    if (context.charset == NULL)
        return fail(
            error,
            "a statement was sent in collation %u, which ringfeed does not know\nhint: Upgrade ringfeed.",
            query.client_collation);
    g_auto(ScannedStatement) statement = {0};
    ddl_scan(query.text, &context, &statement);
    g_autofree uint8_t *unmarked = NULL;
    if (statement.kind == STATEMENT_CREATE_TABLE &&
        (unmarked = g_memdup2(query.text.data, query.text.size)) != NULL &&
        create_select_blank_mark(unmarked, query.text.size, &context)) {
        query.text.data = unmarked;
        transactions->group.is_standalone = false;
    }
    return follow_statement(transactions, &query, &statement, error);
}

static bool add_rows(Transactions *transactions, const BinlogEvent *event, GError **error) {
    PendingHeader header;
    Slice content;
    if (!rows_event_read(event, transactions->server->is_mariadb, &transactions->scratch, &header, &content,
                         error))
        return false;
    header.event_distance = transactions->event_distance;
    return spool_add(transactions->spool, slice_of(&header, sizeof header), content, error);
}

static bool add_unpacked(void *context, const BinlogEvent *event, GError **error) {
    uint8_t type = event->header.type;
    if (type == EVENT_ROWS_QUERY || (event->header.flags & EVENT_FLAG_IGNORABLE))
        return true;
    if (type == EVENT_TRANSACTION_PAYLOAD || !transaction_takes(type))
        return fail_damaged(error, "a compressed transaction");
    Transactions *transactions = context;
    uint64_t payload_offset = transactions->group.origin.header.offset + transactions->event_distance;
    return transaction_add(transactions, event, payload_offset, error);
}

bool transaction_takes(uint8_t type) {
    return rows_event_is(type) || type == EVENT_QUERY || type == EVENT_COMPRESSED_QUERY ||
           type == EVENT_XID || type == EVENT_XA_PREPARE || type == EVENT_TRANSACTION_PAYLOAD ||
           type == EVENT_EXECUTE_LOAD;
}

bool transaction_add(Transactions *transactions, const BinlogEvent *event, uint64_t offset, GError **error) {
    if (!transactions->is_open)
        return fail_damaged(error, "an event lies outside any transaction, so the binlog");
    uint64_t start = transactions->group.origin.header.offset;
    transactions->event_distance = (uint32_t)MIN(MAX(offset, start) - start, UINT32_MAX);
    switch (event->header.type) {
    case EVENT_QUERY:
    case EVENT_COMPRESSED_QUERY:
        return add_query(transactions, event, error);
    case EVENT_XID:
        return commit(transactions, transactions->spool, error);
    case EVENT_XA_PREPARE:
        return prepare(transactions, event->body, error);
    case EVENT_TRANSACTION_PAYLOAD:
        return payload_for_each_event(event->body, add_unpacked, transactions, error);
    case EVENT_EXECUTE_LOAD:
        return !transactions->group.is_wanted || refuse_statement(slice_of_text("LOAD DATA"), error);
    default:
        return add_rows(transactions, event, error);
    }
}

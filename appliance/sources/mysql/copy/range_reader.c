/* Answers a CopyRead: takes a snapshot, and describes and scans each table in it. */
#include "appliance/sources/mysql/binlog_source.h"
#include "appliance/sources/mysql/copy/copy_session.h"
#include "appliance/sources/mysql/copy/snapshot.h"
#include "appliance/sources/mysql/copy/table_scan.h"
#include "proto/origin.h"
#include "proto/span.h"
#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/client/table_definition.h"

enum {
    LOCK_WAIT_S = 1 /* The least that MySQL takes. */
};

struct MysqlReader {
    DbAddress *address;
    char *server; /* The identity that the connections were checked for. */
    Db *guard;
    Db *db;
    Collations *collations;
};

/* The answer while it is being made. */
typedef struct {
    const Pb__CopyRead *request;
    Snapshot snapshot;
    PieceWriter writer;
    GPtrArray *tables; /* RowsTable */
    bool is_keyed;
    ScanResult result;
} Range;

MysqlReader *mysql_reader_new(const char *uri, GError **error) {
    DbAddress *address = server_address_parse(uri, error);
    if (address == NULL)
        return NULL;
    MysqlReader *reader = g_new0(MysqlReader, 1);
    reader->address = address;
    return reader;
}

static void disconnect(MysqlReader *reader) {
    g_clear_pointer(&reader->guard, db_close);
    g_clear_pointer(&reader->db, db_close);
    g_clear_pointer(&reader->collations, collations_free);
    g_clear_pointer(&reader->server, g_free);
}

void mysql_reader_free(MysqlReader *reader) {
    disconnect(reader);
    db_address_unref(reader->address);
    g_free(reader);
}

static bool open_session(MysqlReader *reader, Db **db, GError **error) {
    if (*db == NULL)
        *db = copy_session_open(reader->address, reader->server, LOCK_WAIT_S, error);
    return *db != NULL;
}

static bool connect_to(MysqlReader *reader, const char *server, GError **error) {
    if (g_strcmp0(reader->server, server) != 0) {
        disconnect(reader);
        reader->server = g_strdup(server);
    }
    if (!open_session(reader, &reader->guard, error) || !open_session(reader, &reader->db, error))
        return false;
    if (reader->collations == NULL)
        reader->collations = collations_read(reader->db, error);
    return reader->collations != NULL;
}

static void add_table(Range *range, const char *span, Slice definition) {
    Pb__RowsTable table = PB__ROWS_TABLE__INIT;
    table.span = (char *)span;
    table.definition = field_of_slice(definition);
    g_ptr_array_add(range->tables, message_copy(&table));
}

/* A MERGE or FEDERATED table only shows other tables' rows. Copying them would put them there twice. */
static bool owns_rows(Db *db, const char *span, bool *owns, GError **error) {
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    span_split(span, &database, &name);
    g_autofree char *database_literal = sql_literal(database);
    g_autofree char *name_literal = sql_literal(name);
    g_autofree char *engine = db_value(
        db, error, "SELECT engine FROM information_schema.tables WHERE table_schema = %s AND table_name = %s",
        database_literal, name_literal);
    if (engine == NULL)
        return false;
    *owns = g_ascii_strcasecmp(engine, "MRG_MyISAM") != 0 && g_ascii_strcasecmp(engine, "FEDERATED") != 0;
    return true;
}

static bool scan_rows(MysqlReader *reader, Range *range, const ScanRequest *scan, GError **error) {
    bool owns = true;
    if (!scan->table->is_transactional && !owns_rows(reader->db, scan->span, &owns, error))
        return false;
    return !owns || table_scan(reader->db, scan, &range->writer, &range->result, error);
}

/* The definition comes first, since a scan may hang up. */
static bool describe_and_scan(MysqlReader *reader, Range *range, ScanRequest scan, const TableKey *key,
                              GError **error) {
    g_auto(Buffer) definition = {0};
    g_autoptr(SeenMembers) members = seen_members_new(reader->db, scan.table, error);
    scan.members = members;
    if (members == NULL ||
        !table_definition_pack(reader->db, reader->collations, scan.span, scan.table, key, &definition,
                               error) ||
        !scan_rows(reader, range, &scan, error))
        return false;
    seen_members_fill(members, &definition);
    add_table(range, scan.span, buffer_slice(&definition));
    return true;
}

static bool read_table(MysqlReader *reader, Range *range, const Pb__CopyTable *wanted, GError **error) {
    g_autoptr(CatalogTable) table = catalog_read_table(reader->db, wanted->span, error);
    g_autoptr(TableKey) key = table == NULL ? NULL : table_key_read(reader->db, wanted->span, table, error);
    if (key == NULL)
        return false;
    if (table->is_view || (!table->is_transactional && !range->snapshot.holds_writers))
        return fail_as(error, RF_ERROR_LOCKED, "it changed while it was opened");
    range->is_keyed = key->can_page && range->request->n_tables == 1 && !range->request->whole;
    const Snapshot *snapshot = &range->snapshot;
    g_auto(Buffer) origin = {0};
    if (range->request->wants_origins)
        origin_pack(&(Origin){.header.offset = snapshot->offset, .file = slice_of_text(snapshot->file)},
                    &origin);
    ScanRequest scan = {
        .span = wanted->span,
        .table = table,
        .header = {.position = position_end_of(range->snapshot.ts),
                   .commit_time_us = g_get_real_time(),
                   .table = range->tables->len,
                   .kind = ROW_INSERT,
                   .flags = ROW_COPIED},
        .origin = buffer_slice(&origin),
        .key = range->is_keyed ? key : NULL,
        .cursor = slice_of_field(wanted->cursor),
        .row_limit = range->request->row_limit,
    };
    return describe_and_scan(reader, range, scan, key, error);
}

static bool read_range(MysqlReader *reader, Range *range, GError **error) {
    Snapshot *snapshot = &range->snapshot;
    *snapshot = (Snapshot){.guard = reader->guard, .reader = reader->db};
    if (!snapshot_begin(snapshot, range->request, error))
        return false;
    for (guint i = 0; i < snapshot->tables->len; i++) {
        const Pb__CopyTable *wanted = snapshot->tables->pdata[i];
        if (!read_table(reader, range, wanted, error)) {
            g_prefix_error(error, "could not copy %s: ", wanted->span);
            return false;
        }
    }
    if (range->result.has_hung_up) {
        g_clear_pointer(&reader->db, db_close);
        snapshot->reader = NULL;
    }
    return snapshot_end(snapshot, error) && piece_writer_flush(&range->writer, error);
}

static Pb__CopyRange *describe_range(const Range *range) {
    Pb__CopyRange answer = PB__COPY_RANGE__INIT;
    answer.snapshot_ts = range->snapshot.ts;
    answer.tables = (Pb__RowsTable **)range->tables->pdata;
    answer.n_tables = range->tables->len;
    answer.is_keyed = range->is_keyed;
    answer.cursor = field_of_slice(buffer_slice(&range->result.cursor));
    answer.next_row_limit = range->result.next_row_limit;
    return message_copy(&answer);
}

static void range_clear(Range *range) {
    snapshot_clear(&range->snapshot);
    buffer_free(&range->writer.rows);
    buffer_free(&range->result.cursor);
    g_ptr_array_unref(range->tables);
}

Pb__CopyRange *mysql_reader_read(MysqlReader *reader, const Pb__CopyRead *request, Spool *pieces,
                                 GError **error) {
    Range range = {
        .request = request,
        .writer = {.spool = pieces},
        .tables = g_ptr_array_new_with_free_func(message_free),
    };
    Pb__CopyRange *answer = NULL;
    if (connect_to(reader, request->checkpoint->server, error) && read_range(reader, &range, error))
        answer = describe_range(&range);
    else
        disconnect(reader); /* At once, since the source's writers may be waiting for its locks. */
    range_clear(&range);
    return answer;
}

#include "sinks/mysql/batch.h"

#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/plan_shared.h"
#include "sinks/mysql/warnings.h"

#include <inttypes.h>

enum {
    PACKET_BYTES = 256 << 10,
    KEEP_BYTES = 4 * PACKET_BYTES,
    /* The server stops reading while its answers are not read, and each statement has one. */
    PACKET_STATEMENTS = 512,
    PACKET_OVERHEAD = 16,
    QUOTED_MAX = 300,
};

typedef struct {
    Buffer sql;
    GArray *statements;
} Packet;

struct Batch {
    Db *db;
    Packet building;
    Packet sent;
    size_t statement_start;
    bool is_enforced;
    bool has_failed;
    bool has_unread_warning;
    bool has_stale_plan;
    bool has_duplicate;
    Statement duplicate;
};

Batch *batch_new(Db *db) {
    Batch *batch = g_new0(Batch, 1);
    batch->db = db;
    batch->building.statements = g_array_new(false, false, sizeof(Statement));
    batch->sent.statements = g_array_new(false, false, sizeof(Statement));
    return batch;
}

void batch_free(Batch *batch) {
    buffer_free(&batch->building.sql);
    buffer_free(&batch->sent.sql);
    g_array_unref(batch->building.statements);
    g_array_unref(batch->sent.statements);
    g_free(batch);
}

Buffer *batch_sql(Batch *batch) {
    return &batch->building.sql;
}

size_t batch_statement_goal(const Batch *batch) {
    return MIN(PACKET_BYTES, batch->db->max_packet_bytes / 8);
}

bool batch_statement_is_full(const Batch *batch) {
    return batch->building.sql.size - batch->statement_start >= batch_statement_goal(batch);
}

static void packet_clear(Packet *packet) {
    buffer_reset(&packet->sql, KEEP_BYTES);
    g_array_set_size(packet->statements, 0);
}

static bool blame(const Statement *statement) {
    window_blame(statement->window, statement->table, statement->ts);
    return false;
}

/* From "Records: 3  Duplicates: 3  Warnings: 0". The words depend on the server's language. */
static uint64_t duplicates_found(MYSQL *mysql) {
    const char *info = mysql_info(mysql);
    const char *first = info == NULL ? NULL : strchr(info, ':');
    const char *second = first == NULL ? NULL : strchr(first + 1, ':');
    return second == NULL ? 0 : db_number(second + 1);
}

static char *quote_condition(const Packet *packet, const Statement *statement) {
    const char *text = (const char *)packet->sql.data + statement->start;
    size_t size = statement->end - statement->start;
    const char *condition = g_strrstr_len(text, (gssize)size, " WHERE ");
    if (condition == NULL)
        return g_strdup("");
    return g_utf8_make_valid(condition, (gssize)MIN(size - (size_t)(condition - text), QUOTED_MAX));
}

static bool check_result(Batch *batch, const Statement *statement, GError **error) {
    MYSQL *mysql = batch->db->mysql;
    uint64_t found =
        statement->expect == EXPECT_DUPLICATES ? duplicates_found(mysql) : mysql_affected_rows(mysql);
    if (statement->expect == EXPECT_ANYTHING || found == statement->rows)
        return true;
    if (statement->expect == EXPECT_PROGRESS)
        return fail_as(error, RF_ERROR_PASSING,
                       "another connection has moved this changefeed's progress on %s",
                       batch->db->address->label);
    if (statement->expect == EXPECT_SAME_GENERATED)
        return fail(
            error,
            "a stored generated column depends on the writer's time zone, and gets another value on %s\n"
            "hint: Make it an ordinary column there (ALTER TABLE ... MODIFY, without AS), so that it takes "
            "the source's values; then start again.",
            batch->db->address->label);
    if (statement->expect == EXPECT_SAME_TABLE)
        return fail_as(error, RF_ERROR_CONFLICT, "its columns or the replication settings have changed on %s",
                       batch->db->address->label);
    if (statement->expect == EXPECT_EVENT_ROW)
        return fail_as(
            error, RF_ERROR_CONFLICT,
            "%s did not put their rows into that table; replicate-rewrite-db there has this effect",
            batch->db->address->label);
    g_autofree char *condition = quote_condition(&batch->sent, statement);
    return fail_as(error, RF_ERROR_CONFLICT, "%s lacks a row that the source updated or deleted%s",
                   batch->db->address->label, condition);
}

/* Only the last statement's warnings can be asked for, so a table that has had one gets a SHOW WARNINGS after
 * every statement from then on. The conflict makes the caller try again. */
static bool check_quiet(Batch *batch, const Statement *statement, GError **error) {
    if (batch->is_enforced || statement->stores_in == NULL || statement->shows_warnings ||
        mysql_warning_count(batch->db->mysql) == 0)
        return true;
    statement->stores_in->has_warned = true;
    batch->has_unread_warning = true;
    return fail_as(error, RF_ERROR_CONFLICT, "%s gave a warning", batch->db->address->label);
}

static bool check_guard(Batch *batch, Plan *plan, DbRows *rows, GError **error) {
    MYSQL_ROW row = mysql_fetch_row(rows);
    if (row != NULL && slice_equal(shown_columns_and_keys(row[1]), buffer_slice(&plan->shown_definition)))
        return true;
    plan->is_stale = true;
    batch->has_stale_plan = true;
    return fail_as(error, RF_ERROR_LOCKED, "%s has just been altered", plan->target);
}

static bool fail_statement(Batch *batch, const Statement *statement, GError **error) {
    unsigned number = db_errno(batch->db);
    batch->has_duplicate = number == DB_ERROR_DUPLICATE_KEY || number == DB_ERROR_DUPLICATE_NAMED_KEY;
    batch->duplicate = *statement;
    return db_fail(batch->db, error) || blame(statement);
}

static bool check_answer(Batch *batch, const Statement *statement, DbRows *rows, GError **error) {
    if (statement->guards != NULL)
        return rows == NULL ? db_fail(batch->db, error) : check_guard(batch, statement->guards, rows, error);
    if (statement->is_show_warnings)
        return rows == NULL ? db_fail(batch->db, error) : warnings_check(statement->stores_in, rows, error);
    return check_result(batch, statement, error) && check_quiet(batch, statement, error);
}

/* Reads every answer, even after a mismatch, so that the connection stays usable. */
static bool collect(Batch *batch, GError **error) {
    MYSQL *mysql = batch->db->mysql;
    GArray *statements = batch->sent.statements;
    bool is_good = true;
    for (guint i = 0; i < statements->len; i++) {
        const Statement *statement = &g_array_index(statements, Statement, i);
        if (i == 0 ? mysql_read_query_result(mysql) != 0 : mysql_next_result(mysql) != 0) {
            is_good = is_good && fail_statement(batch, statement, error);
            break;
        }
        g_autoptr(DbRows) rows = mysql_field_count(mysql) > 0 ? mysql_store_result(mysql) : NULL;
        is_good = is_good && (check_answer(batch, statement, rows, error) || blame(statement));
    }
    packet_clear(&batch->sent);
    return is_good;
}

bool batch_send(Batch *batch, GError **error) {
    batch->has_failed = !collect(batch, error);
    if (batch->has_failed)
        return false;
    Packet *packet = &batch->building;
    if (packet->statements->len == 0)
        return true;
    /* The server would just hang up, which looks like a passing fault. */
    if (packet->sql.size + PACKET_OVERHEAD > batch->db->max_packet_bytes)
        return fail(error,
                    "a row takes a statement of %zu bytes, and max_allowed_packet on %s is %" PRIu64 "\n"
                    "hint: Run SET GLOBAL max_allowed_packet = 1073741824 there.",
                    packet->sql.size, batch->db->address->label, batch->db->max_packet_bytes) ||
               blame(&g_array_index(packet->statements, Statement, packet->statements->len - 1));
    if (mysql_send_query(batch->db->mysql, (const char *)packet->sql.data, packet->sql.size - 1) != 0)
        return db_fail(batch->db, error);
    Packet emptied = batch->sent;
    batch->sent = *packet;
    batch->building = emptied;
    batch->statement_start = 0;
    return true;
}

static void add_statement(Batch *batch, Statement statement) {
    Packet *packet = &batch->building;
    statement.start = batch->statement_start;
    statement.end = packet->sql.size;
    g_array_append_val(packet->statements, statement);
    buffer_add_byte(&packet->sql, ';');
    batch->statement_start = packet->sql.size;
}

void batch_enforce(Batch *batch, bool is_enforced) {
    batch->is_enforced = is_enforced;
}

/* The sum overflows, which is an error in every sql_mode, and an error ends the packet. */
static void add_count_check(Batch *batch, uint64_t rows) {
    Buffer *sql = batch_sql(batch);
    buffer_add_text(sql, "SET @ringfeed=~0+(ROW_COUNT()<>");
    buffer_add_uint(sql, rows);
    buffer_add_byte(sql, ')');
    add_statement(batch, (Statement){0});
}

bool batch_end_statement(Batch *batch, Statement statement, GError **error) {
    const Packet *packet = &batch->building;
    add_statement(batch, statement);
    if (batch->is_enforced && statement.expect != EXPECT_ANYTHING)
        add_count_check(batch, statement.rows);
    if (statement.shows_warnings) {
        buffer_add_text(batch_sql(batch), "SHOW WARNINGS");
        statement.is_show_warnings = true;
        add_statement(batch, statement);
    }
    bool is_full =
        packet->sql.size >= batch_statement_goal(batch) || packet->statements->len >= PACKET_STATEMENTS;
    return !is_full || batch_send(batch, error);
}

bool batch_add(Batch *batch, const char *sql, GError **error) {
    buffer_add_text(batch_sql(batch), sql);
    return batch_end_statement(batch, (Statement){0}, error);
}

bool batch_finish(Batch *batch, GError **error) {
    return batch_send(batch, error) && collect(batch, error);
}

bool batch_has_failed(const Batch *batch) {
    return batch->has_failed;
}

bool batch_has_unread_warning(const Batch *batch) {
    return batch->has_unread_warning;
}

bool batch_has_stale_plan(const Batch *batch) {
    return batch->has_stale_plan;
}

const Statement *batch_duplicate(const Batch *batch) {
    return batch->has_duplicate ? &batch->duplicate : NULL;
}

void batch_abandon(Batch *batch) {
    batch->has_failed = false;
    packet_clear(&batch->building);
    batch->statement_start = 0;
    for (guint i = 0; i < batch->sent.statements->len; i++)
        g_array_index(batch->sent.statements, Statement, i).window = NULL;
    collect(batch, NULL);
    batch->has_unread_warning = false;
    batch->has_stale_plan = false;
    batch->has_duplicate = false;
}

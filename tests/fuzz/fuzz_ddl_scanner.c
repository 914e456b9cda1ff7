/* Any text scans to names that are UTF-8 and lie in order within it, and can be filtered and routed.
 * The first byte chooses the session. */
#include "appliance/rules/ddl_events.h"
#include "appliance/rules/ddl_plan.h"
#include "appliance/sources/mysql/query_event.h"
#include "tests/unit/rules.h"

static const uint32_t collations[] = {45, 8, 28, 13, 1, 12, 248, COLLATION_BINARY};

static ScanContext context_of(uint8_t choice) {
    static const uint64_t sql_modes[] = {0, 1 << 2, 1 << 20, 1 << 2 | 1 << 10};
    bool is_mariadb = (choice & 32) != 0;
    return (ScanContext){
        .database = (choice & 64) != 0 ? "db" : "",
        .charset = charset_of_collation(collations[choice & 7]),
        .sql_mode = sql_modes[choice >> 3 & 3],
        .server_version = is_mariadb ? 101119 : 80402,
        .is_mariadb = is_mariadb,
    };
}

static void check_names(const GArray *names, size_t text_size) {
    size_t end = 0;
    for (guint i = 0; i < names->len; i++) {
        const ScannedName *name = &g_array_index(names, ScannedName, i);
        g_assert_true(g_utf8_validate(name->database, -1, NULL));
        g_assert_true(name->table == NULL || g_utf8_validate(name->table, -1, NULL));
        g_assert_cmpuint(name->offset, >=, end);
        end = name->offset + name->size;
        g_assert_cmpuint(end, <=, text_size);
    }
}

static void check_plan(const QueryEvent *query, const ScannedStatement *statement, bool is_mariadb) {
    static Coverage *coverage;
    if (coverage == NULL) {
        g_autoptr(Pb__Config) config = config_of("*.*;!*.x*", "db.a*>é.{table}2;db.*>other.");
        coverage = coverage_new(config, NULL);
    }
    Pb__Ddl session = PB__DDL__INIT;
    session.from_mariadb = is_mariadb;
    g_auto(Buffer) packed = {0};
    query_event_pack_ddl(query, statement, session, &packed);
    DdlContext context = {.coverage = coverage, .position = {1, 1}, .keeps_tables = true};
    g_autoptr(DdlPlan) plan = ddl_plan_new(&context, pb__ddl__unpack(NULL, packed.size, packed.data));
    g_assert_true(plan == NULL || (ddl_events(plan->routed) & EVENT_BIT(EVENT_ANY_DDL)) != 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Slice text = slice_of(data, size);
    uint8_t choice = 0;
    if (!wire_copy(&text, &choice, 1))
        return 0;
    ScanContext context = context_of(choice);
    g_auto(ScannedStatement) statement = {0};
    ddl_scan(text, &context, &statement);
    g_assert_cmpuint(statement.size, <=, text.size);
    if (statement.kind >= STATEMENT_BEGIN && statement.kind <= STATEMENT_XA_ROLLBACK)
        return 0;
    g_assert_true(statement.kind < STATEMENT_CREATE_DATABASE || statement.names->len > 0);
    check_names(statement.names, text.size);
    QueryEvent query = {
        .text = text, .sql_mode = context.sql_mode, .client_collation = collations[choice & 7]};
    g_strlcpy(query.database, context.database, sizeof query.database);
    check_plan(&query, &statement, context.is_mariadb);
    return 0;
}

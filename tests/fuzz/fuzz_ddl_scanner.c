/* Any text scans to names that are UTF-8 and lie in order within it. The first byte chooses the session. */
#include "appliance/sources/mysql/ddl_scanner.h"

static ScanContext context_of(uint8_t choice) {
    static const uint32_t collations[] = {45, 8, 28, 13, 1, 12, 248, COLLATION_BINARY};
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
    return 0;
}

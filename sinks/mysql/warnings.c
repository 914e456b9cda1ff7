#include "sinks/mysql/warnings.h"

/* The columns of SHOW WARNINGS. */
enum {
    CODE = 1,
    MESSAGE = 2,
};

static const unsigned bent_value_codes[] = {
    1048, /* cannot be null */
    1263, /* NULL for a NOT NULL column, in LOAD DATA */
    1264, /* out of range */
    1265, /* truncated */
    1292, /* incorrect date or time */
    1366, /* incorrect number or text */
    1406, /* too long */
};

static bool is_bent_value(uint64_t code) {
    for (size_t i = 0; i < G_N_ELEMENTS(bent_value_codes); i++) {
        if (code == bent_value_codes[i])
            return true;
    }
    return false;
}

/* The words depend on the server's language, but the name is always in quotes, and comes last. A value is in
 * quotes too, after a colon, and a table's name has a dot after it. */
static bool names_column(const char *message, const CatalogColumn *column) {
    g_autofree char *quoted = g_strdup_printf("'%s'", column->name);
    g_autofree char *qualified = g_strdup_printf(".`%s`", column->name);
    const char *found = g_strrstr(message, qualified);
    if (found != NULL && found[strlen(qualified)] != '.')
        return true;
    found = g_strrstr(message, quoted);
    return found != NULL && (found - message < 2 || found[-2] != ':');
}

/* An ENUM's error member and a geometry of no bytes can only be written with a warning. A generated column's
 * expression has warned on the source too. */
static bool must_be_quiet(const PlanColumn *column) {
    return column->is_written && column->format.column->type != PB__COLUMN__TYPE__ENUM &&
           column->format.column->type != PB__COLUMN__TYPE__GEOMETRY;
}

bool warnings_check(const Plan *plan, DbRows *warnings, GError **error) {
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(warnings)) != NULL;) {
        for (size_t i = 0; is_bent_value(db_number(row[CODE])) && i < plan->column_count; i++) {
            if (!must_be_quiet(&plan->columns[i]) ||
                !names_column(row[MESSAGE], plan->columns[i].format.column))
                continue;
            g_autofree char *message = g_utf8_make_valid(row[MESSAGE], -1);
            return fail(error,
                        "the target would alter a value: %s (warning %s)\nhint: Give the column the source's "
                        "type there, then start again.",
                        message, row[CODE]);
        }
    }
    return true;
}

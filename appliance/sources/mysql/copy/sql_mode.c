#include "appliance/sources/mysql/copy/sql_mode.h"

typedef struct {
    const char *name;
    unsigned bit;
} Mode;

static const Mode modes[] = {
    {"REAL_AS_FLOAT", 0},
    {"PIPES_AS_CONCAT", 1},
    {"ANSI_QUOTES", 2},
    {"IGNORE_SPACE", 3},
    {"IGNORE_BAD_TABLE_OPTIONS", 4},
    {"ONLY_FULL_GROUP_BY", 5},
    {"NO_UNSIGNED_SUBTRACTION", 6},
    {"NO_DIR_IN_CREATE", 7},
    {"POSTGRESQL", 8},
    {"ORACLE", 9},
    {"MSSQL", 10},
    {"DB2", 11},
    {"MAXDB", 12},
    {"NO_KEY_OPTIONS", 13},
    {"NO_TABLE_OPTIONS", 14},
    {"NO_FIELD_OPTIONS", 15},
    {"MYSQL323", 16},
    {"MYSQL40", 17},
    {"ANSI", 18},
    {"NO_AUTO_VALUE_ON_ZERO", 19},
    {"NO_BACKSLASH_ESCAPES", 20},
    {"STRICT_TRANS_TABLES", 21},
    {"STRICT_ALL_TABLES", 22},
    {"NO_ZERO_IN_DATE", 23},
    {"NO_ZERO_DATE", 24},
    {"ALLOW_INVALID_DATES", 25},
    {"ERROR_FOR_DIVISION_BY_ZERO", 26},
    {"TRADITIONAL", 27},
    {"NO_AUTO_CREATE_USER", 28},
    {"HIGH_NOT_PRECEDENCE", 29},
    {"NO_ENGINE_SUBSTITUTION", 30},
    {"PAD_CHAR_TO_FULL_LENGTH", 31},
    /* MySQL's own */
    {"TIME_TRUNCATE_FRACTIONAL", 32},
    /* MariaDB's own */
    {"EMPTY_STRING_IS_NULL", 32},
    {"SIMULTANEOUS_ASSIGNMENT", 33},
    {"TIME_ROUND_FRACTIONAL", 34},
};

static bool add_mode(const char *name, uint64_t *bits) {
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        if (g_str_equal(name, modes[i].name)) {
            *bits |= UINT64_C(1) << modes[i].bit;
            return true;
        }
    }
    return false;
}

bool sql_mode_parse(const char *names, uint64_t *bits, GError **error) {
    *bits = 0;
    g_auto(GStrv) list = g_strsplit(names, ",", -1);
    for (char **name = list; *name != NULL; name++) {
        if (!add_mode(*name, bits))
            return fail(error,
                        "its sql_mode has %s, which ringfeed does not know\n"
                        "hint: Create it again without that mode, or upgrade ringfeed.",
                        *name);
    }
    return true;
}

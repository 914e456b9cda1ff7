#include "appliance/collector/shard/join.h"

enum {
    DECIMAL_BASE = 10
};

/* Each from narrow to wide. */
static const char *const ladders[][6] = {
    {"tinyint", "smallint", "mediumint", "int", "bigint", NULL},
    {"tinytext", "text", "mediumtext", "longtext", NULL},
    {"tinyblob", "blob", "mediumblob", "longblob", NULL},
};

/* "decimal(10,2) unsigned" has the name "decimal", the size 10, and the rest ",2) unsigned". */
typedef struct {
    Slice name;
    uint64_t size;
    const char *rest;
} Type;

static Type type_of(const char *text) {
    Type type = {.name = slice_of(text, strcspn(text, "( "))};
    char *rest = (char *)text + type.name.size;
    if (*rest == '(')
        type.size = g_ascii_strtoull(rest + 1, &rest, DECIMAL_BASE);
    type.rest = *rest == ')' ? rest + 1 : rest;
    return type;
}

static bool is_named(Type type, const char *name) {
    return slice_equal(type.name, slice_of_text(name));
}

static bool is_further_up(Type wide, Type narrow) {
    for (size_t i = 0; i < G_N_ELEMENTS(ladders); i++) {
        bool is_above = false;
        for (const char *const *rung = ladders[i]; *rung != NULL; rung++) {
            is_above |= is_named(narrow, *rung);
            if (is_above && is_named(wide, *rung))
                return true;
        }
    }
    return false;
}

/* Values travel as indexes, so members can only be appended. */
static bool appends_members(const char *wide, const char *narrow) {
    size_t open_size = strlen(narrow) - 1;
    return strncmp(wide, narrow, open_size) == 0 && wide[open_size] == ',';
}

static bool type_holds(const char *wide_text, const char *narrow_text) {
    if (g_str_equal(wide_text, narrow_text))
        return true;
    Type wide = type_of(wide_text);
    Type narrow = type_of(narrow_text);
    if (is_named(narrow, "enum") || is_named(narrow, "set"))
        return appends_members(wide_text, narrow_text);
    if (!g_str_equal(wide.rest, narrow.rest))
        return false;
    bool has_size = is_named(wide, "char") || is_named(wide, "varchar") || is_named(wide, "varbinary") ||
                    is_named(wide, "decimal");
    if (has_size)
        return slice_equal(wide.name, narrow.name) && wide.size >= narrow.size;
    return is_further_up(wide, narrow);
}

static bool collation_holds(const char *wide, const char *narrow) {
    const char *kind = strchr(narrow, '_');
    bool is_utf8mb3 = g_str_has_prefix(narrow, "utf8mb3_") || g_str_has_prefix(narrow, "utf8_");
    return g_str_equal(wide, narrow) ||
           (is_utf8mb3 && g_str_has_prefix(wide, "utf8mb4_") && g_str_equal(strchr(wide, '_'), kind));
}

/* Makes `column` take the other's values too. */
static bool widen(Pb__TablePart *column, const Pb__TablePart *other) {
    if (!type_holds(column->body, other->body) && type_holds(other->body, column->body))
        field_set_text(&column->body, other->body);
    if (!collation_holds(column->collation, other->collation) &&
        collation_holds(other->collation, column->collation))
        field_set_text(&column->collation, other->collation);
    column->nullable |= other->nullable;
    return type_holds(column->body, other->body) && collation_holds(column->collation, other->collation) &&
           g_str_equal(column->generation, other->generation) && g_str_equal(column->traits, other->traits);
}

static bool lacks_value(const Pb__TablePart *column) {
    return !column->nullable && column->default_value[0] == '\0' && column->generation[0] == '\0';
}

bool columns_fill_alike(const Pb__TablePart *left, const Pb__TablePart *right) {
    g_autoptr(Pb__TablePart) both = message_copy(left);
    return widen(both, right) && g_str_equal(left->default_value, right->default_value) &&
           lacks_value(left) == lacks_value(right);
}

bool column_has_plain_default(const Pb__TablePart *column) {
    const char *value = column->default_value;
    return value[0] == '\0' || g_str_has_suffix(value, "'") || g_ascii_isdigit(value[value[0] == '-']);
}

bool column_has_varying_default(const Pb__TablePart *column) {
    static const char pattern[] =
        "@|\\b(current_\\w+|utc_\\w+|localtime\\w*|"
        "(now|sysdate|curdate|curtime|unix_timestamp|rand|random_bytes|"
        "uuid\\w*|sys_guid|nextval|lastval|\\w*user|database|schema|version|connection_id)\\()";
    return !column_has_plain_default(column) &&
           g_regex_match_simple(pattern, column->default_value, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

bool column_is_auto_increment(const Pb__TablePart *column) {
    return g_str_has_prefix(column->traits, "AUTO_INCREMENT");
}

typedef struct {
    const Pb__Definition *base;
    const Pb__Definition *const *tables;
    size_t count;
} Joining;

static bool is_in_primary_key(const Pb__Definition *definition, const Pb__TablePart *column) {
    Pb__TablePart like = PB__TABLE_PART__INIT;
    like.kind = PB__TABLE_PART__KIND__PRIMARY_KEY;
    const Pb__TablePart *key = definition_find(definition, &like);
    return key != NULL && strstr(key->body, column->name) != NULL;
}

/* Some table's rows come without the column. If that table is yet to add it, the target must give those rows
 * the value that the source will. If it has dropped it, any value does. */
static bool let_be_missing(const Joining *joining, Pb__TablePart *column) {
    const Pb__TablePart *old = definition_find(joining->base, column);
    if (old == NULL)
        return !lacks_value(column) && column_has_plain_default(column) &&
               strstr(column->traits, "ON UPDATE") == NULL;
    field_set_text(&column->default_value, old->default_value);
    column->nullable |= lacks_value(column);
    return widen(column, old) && !column_is_auto_increment(column) &&
           !is_in_primary_key(joining->base, column);
}

static Pb__TablePart *join_column(const Joining *joining, const Pb__TablePart *first) {
    const Pb__TablePart *old = definition_find(joining->base, first);
    g_autoptr(Pb__TablePart) column = message_copy(first);
    bool is_missing = false;
    for (size_t i = 0; i < joining->count; i++) {
        const Pb__TablePart *other = definition_find(joining->tables[i], first);
        is_missing |= other == NULL;
        if (other == NULL)
            continue;
        if (!widen(column, other))
            return NULL;
        if (old != NULL && !g_str_equal(other->default_value, first->default_value))
            field_set_text(&column->default_value, old->default_value);
        if (old != NULL && !g_str_equal(other->comment, first->comment))
            field_set_text(&column->comment, old->comment);
    }
    /* Spellings of one size, such as int(10) and int(11), must not take turns. */
    if (old != NULL && type_holds(old->body, column->body) && type_holds(column->body, old->body))
        field_set_text(&column->body, old->body);
    return !is_missing || let_be_missing(joining, column) ? g_steal_pointer(&column) : NULL;
}

static size_t count_holders(const Joining *joining, const Pb__TablePart *part) {
    size_t count = 0;
    for (size_t i = 0; i < joining->count; i++)
        count += part_is_column(part) ? definition_find(joining->tables[i], part) != NULL
                                      : definition_has(joining->tables[i], part);
    return count;
}

/* A column stays while any table has it, and a key only while all have. */
static void remove_needless(const Joining *joining, Pb__Definition *join) {
    for (size_t i = 0; i < joining->base->n_parts; i++) {
        const Pb__TablePart *part = joining->base->parts[i];
        bool is_key =
            part->kind == PB__TABLE_PART__KIND__KEY || part->kind == PB__TABLE_PART__KIND__CONSTRAINT;
        size_t holders = count_holders(joining, part);
        if ((part_is_column(part) && holders == 0) || (is_key && holders < joining->count))
            definition_remove(join, part);
    }
}

static bool is_in_earlier_table(const Joining *joining, size_t table, const Pb__TablePart *part) {
    for (size_t i = 0; i < table; i++) {
        if (definition_find(joining->tables[i], part) != NULL)
            return true;
    }
    return false;
}

static bool join_table(const Joining *joining, size_t index, Pb__Definition *join) {
    const Pb__Definition *table = joining->tables[index];
    for (size_t i = 0; i < table->n_parts; i++) {
        const Pb__TablePart *part = table->parts[i];
        if (is_in_earlier_table(joining, index, part))
            continue;
        g_autoptr(Pb__TablePart) column = part_is_column(part) ? join_column(joining, part) : NULL;
        if (part_is_column(part) && column == NULL)
            return false;
        if (column != NULL)
            definition_put(join, column, table);
        else if (count_holders(joining, part) == joining->count && !definition_has(join, part))
            definition_put(join, part, table);
    }
    return true;
}

Pb__Definition *join_definitions(const Pb__Definition *base, const Pb__Definition *const *tables,
                                 size_t count) {
    Joining joining = {base, tables, count};
    g_autoptr(Pb__Definition) join = message_copy(base);
    remove_needless(&joining, join);
    for (size_t i = 0; i < count; i++) {
        if (!join_table(&joining, i, join))
            return NULL;
    }
    return g_steal_pointer(&join);
}

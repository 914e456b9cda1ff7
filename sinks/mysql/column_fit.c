#include "sinks/mysql/column_fit.h"

#include "proto/charset.h"

typedef enum {
    FAMILY_EXACT_NUMBER,
    FAMILY_REAL,
    FAMILY_DATE,
    FAMILY_TIME,
    FAMILY_STRING,
    FAMILY_OWN, /* Fits only its own type. */
} Family;

static Family family_of(Pb__Column__Type type) {
    switch (type) {
    case PB__COLUMN__TYPE__FLOAT:
    case PB__COLUMN__TYPE__DOUBLE:
        return FAMILY_REAL;
    case PB__COLUMN__TYPE__DATE:
    case PB__COLUMN__TYPE__DATETIME:
    case PB__COLUMN__TYPE__TIMESTAMP:
        return FAMILY_DATE;
    case PB__COLUMN__TYPE__TIME:
        return FAMILY_TIME;
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
    case PB__COLUMN__TYPE__BLOB:
    case PB__COLUMN__TYPE__JSON:
    case PB__COLUMN__TYPE__VECTOR:
        return FAMILY_STRING;
    default:
        return type <= PB__COLUMN__TYPE__DECIMAL ? FAMILY_EXACT_NUMBER : FAMILY_OWN;
    }
}

static bool is_plain_ascii(Slice text) {
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isprint(text.data[i]) || text.data[i] == '\\' || text.data[i] == '\'')
            return false;
    }
    return true;
}

/* Moves past one quoted member of a declaration, and gives its text as it is spelled there. */
static bool next_member(const char **declaration, Slice *member) {
    const char *start = strchr(*declaration, '\'');
    if (start == NULL)
        return false;
    const char *end = start + 1;
    while (*end != '\0' && (*end != '\'' || end[1] == '\''))
        end += *end == '\'' ? 2 : 1;
    *member = slice_of(start + 1, (size_t)(end - start - 1));
    *declaration = *end == '\0' ? end : end + 1;
    return true;
}

/* Values travel as indexes, so the target must list the same members in the same order. Only plain ones can
 * be compared, because the catalog does not show the others faithfully. */
static bool members_agree(const Pb__Column *source, const char *declaration) {
    for (size_t i = 0; i < source->n_members; i++) {
        Slice wanted = slice_of_field(source->members[i]);
        Slice found;
        if (!next_member(&declaration, &found) ||
            (is_plain_ascii(wanted) && is_plain_ascii(found) && !slice_equal(wanted, found)))
            return false;
    }
    return true;
}

static bool is_lossy(const Pb__Column *source, const CatalogColumn *target) {
    Family family = family_of(source->type);
    if (family != family_of(target->type) || (family == FAMILY_OWN && source->type != target->type))
        return true;
    if (family == FAMILY_REAL)
        return source->type == PB__COLUMN__TYPE__DOUBLE && target->type == PB__COLUMN__TYPE__FLOAT;
    if (target->type == PB__COLUMN__TYPE__DATE)
        return source->type != PB__COLUMN__TYPE__DATE;
    if (target->type == PB__COLUMN__TYPE__CHAR) /* It trims spaces, or pads with zeros. */
        return source->type != PB__COLUMN__TYPE__CHAR;
    return source->scale > target->scale || !members_agree(source, target->declaration);
}

static bool same_charset(const Pb__Column *source, const CatalogColumn *target) {
    const Charset *charset = charset_of_collation(source->collation);
    const char *name = charset == NULL ? "binary" : charset_name(charset);
    return g_str_equal(name, target->charset == NULL ? "binary" : target->charset);
}

ColumnFit column_fit(const Pb__Column *source, const CatalogColumn *target) {
    if (is_lossy(source, target))
        return FIT_LOSSY;
    Pb__Column__Type type = source->type;
    if (type != target->type || (source->nullable && !target->nullable))
        return FIT_CHECKED;
    if (type <= PB__COLUMN__TYPE__DECIMAL && source->is_unsigned != target->is_unsigned)
        return FIT_CHECKED;
    if (type == PB__COLUMN__TYPE__DECIMAL || type == PB__COLUMN__TYPE__BIT)
        return source->length - source->scale <= target->length - target->scale ? FIT_EXACT : FIT_CHECKED;
    if (type == PB__COLUMN__TYPE__CHAR || type == PB__COLUMN__TYPE__VARCHAR || type == PB__COLUMN__TYPE__BLOB)
        return source->length <= target->length && same_charset(source, target) ? FIT_EXACT : FIT_CHECKED;
    return FIT_EXACT;
}

size_t column_member_count(const CatalogColumn *column) {
    const char *declaration = column->declaration;
    size_t count = 0;
    for (Slice member; next_member(&declaration, &member);)
        count++;
    return count;
}

/* MariaDB tells of an unusual form in a comment after the type. */
bool column_is_stored_plainly(const CatalogColumn *column) {
    if (column->type == PB__COLUMN__TYPE__CHAR)
        return g_str_equal(column->data_type, "char") || g_str_equal(column->data_type, "binary");
    return !g_str_has_suffix(column->declaration, "*/") && !g_str_equal(column->declaration, "year(2)");
}

/* What ADD COLUMN gives the rows that exist. */
const char *column_filler(const CatalogColumn *column) {
    if (!column->needs_value || column->type >= PB__COLUMN__TYPE__GEOMETRY)
        return NULL;
    if (column->type == PB__COLUMN__TYPE__ENUM)
        return "1";
    if (column->type == PB__COLUMN__TYPE__JSON)
        return "CAST(_utf8mb4'null' AS JSON)";
    if (column->type == PB__COLUMN__TYPE__CHAR && !column_is_stored_plainly(column))
        return column->length == 4 ? "x'00000000'" : "x'00000000000000000000000000000000'";
    return family_of(column->type) == FAMILY_STRING ? "''" : "0";
}

#include "appliance/sources/tikv/schema/column_text.h"

#include "appliance/sources/tikv/schema/filler.h"
#include "proto/span.h"
#include "sinks/mysql/client/sql_text.h"

#include <inttypes.h>

void tidb_text_add_name(const char *name, Buffer *out) {
    g_autofree char *quoted = quote_name(name);
    buffer_add_text(out, quoted);
}

void tidb_text_add_names(const TidbJson *names, Buffer *out) {
    buffer_add_text(out, "(");
    for (size_t i = 0; i < json_array_size(names); i++) {
        buffer_add_text(out, i == 0 ? "" : ",");
        tidb_text_add_name(tidb_name_of(json_array_get(names, i)), out);
    }
    buffer_add_text(out, ")");
}

static void add_setting(const char *keyword, const char *word, Buffer *out) {
    if (word[0] == '\0')
        return;
    buffer_printf(out, " %s ", keyword);
    if (word[strspn(word, G_CSET_a_2_z G_CSET_DIGITS "_")] == '\0')
        buffer_add_text(out, word);
    else
        tidb_text_add_name(word, out);
}

void tidb_text_add_charset(const char *charset, const char *collation, Buffer *out) {
    add_setting("CHARACTER SET", charset, out);
    if (!g_str_equal(collation, "binary"))
        add_setting("COLLATE", collation, out);
}

void tidb_text_add_comment(const TidbJson *object, Buffer *out) {
    Slice comment = tidb_bytes_of(tidb_field(object, "comment"));
    if (comment.size == 0)
        return;
    buffer_add_text(out, " COMMENT ");
    sql_add_string(out, comment);
}

static void add_members(const Pb__Column *described, Buffer *out) {
    for (size_t i = 0; i < described->n_members; i++) {
        buffer_add_text(out, i == 0 ? "(" : ",");
        sql_add_string(out, slice_of_field(described->members[i]));
    }
    buffer_add_text(out, ")");
}

static void add_seconds_digits(const Pb__Column *described, Buffer *out) {
    if (described->scale > 0)
        buffer_printf(out, "(%u)", described->scale);
}

/* MySQL has given up the widths of integers, but for these. */
static bool width_matters(const TidbJson *column, const Pb__Column *described, int64_t width) {
    return tidb_column_has(column, TIDB_ZEROFILL) ||
           (described->type == PB__COLUMN__TYPE__TINYINT && width == 1);
}

/* A length or a scale that was left out is -1. */
static void add_sizes(const TidbJson *column, const Pb__Column *described, Buffer *out) {
    int64_t length = tidb_number(tidb_field(column, "type"), "Flen");
    int64_t scale = tidb_number(tidb_field(column, "type"), "Decimal");
    bool has_length = false;
    switch (described->type) {
    case PB__COLUMN__TYPE__DECIMAL:
        buffer_printf(out, "(%u,%u)", described->length, described->scale);
        break;
    case PB__COLUMN__TYPE__FLOAT:
    case PB__COLUMN__TYPE__DOUBLE:
        if (length > 0 && scale >= 0)
            buffer_printf(out, "(%" PRId64 ",%" PRId64 ")", length, scale);
        break;
    case PB__COLUMN__TYPE__TIME:
    case PB__COLUMN__TYPE__DATETIME:
    case PB__COLUMN__TYPE__TIMESTAMP:
        add_seconds_digits(described, out);
        break;
    case PB__COLUMN__TYPE__ENUM:
    case PB__COLUMN__TYPE__SET:
        add_members(described, out);
        break;
    case PB__COLUMN__TYPE__BIT:
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
    case PB__COLUMN__TYPE__VECTOR:
        has_length = true;
        break;
    default:
        has_length = described->type <= PB__COLUMN__TYPE__BIGINT && width_matters(column, described, length);
    }
    if (has_length && length >= 0)
        buffer_printf(out, "(%" PRId64 ")", length);
}

static void add_type(const TidbJson *column, const Pb__Column *described, Buffer *out) {
    const TidbJson *type = tidb_field(column, "type");
    buffer_printf(out, " %s", tidb_column_type_name(column));
    add_sizes(column, described, out);
    bool is_number = described->type <= PB__COLUMN__TYPE__DECIMAL;
    if (is_number && described->is_unsigned)
        buffer_add_text(out, " unsigned");
    if (is_number && tidb_column_has(column, TIDB_ZEROFILL))
        buffer_add_text(out, " zerofill");
    if (tidb_column_is_text(column) || described->n_members > 0)
        tidb_text_add_charset(tidb_text(type, "Charset"), tidb_text(type, "Collate"), out);
}

static void add_now(const Pb__Column *described, Buffer *out) {
    buffer_add_text(out, "CURRENT_TIMESTAMP");
    add_seconds_digits(described, out);
}

static void add_default_value(const TidbJson *column, const Pb__Column *described, const GString *text,
                              Buffer *out) {
    Pb__Column__Type type = described->type;
    bool has_date = type == PB__COLUMN__TYPE__DATE || type == PB__COLUMN__TYPE__DATETIME ||
                    type == PB__COLUMN__TYPE__TIMESTAMP;
    /* MySQL lets these have only an expression. */
    bool is_large = type == PB__COLUMN__TYPE__BLOB || type >= PB__COLUMN__TYPE__JSON;
    uint64_t bits = 0;
    if (has_date && g_ascii_strncasecmp(text->str, "CURRENT_TIMESTAMP", strlen("CURRENT_TIMESTAMP")) == 0) {
        add_now(described, out);
    } else if (tidb_flag(column, "default_is_expr") || (has_date && g_ascii_isalpha(text->str[0]))) {
        buffer_printf(out, "(%s)", text->str);
    } else if (type == PB__COLUMN__TYPE__BIT && tidb_default_bits(column, "default", &bits)) {
        buffer_add_uint(out, bits);
    } else {
        buffer_add_text(out, is_large ? "(" : "");
        sql_add_string(out, slice_of(text->str, text->len));
        buffer_add_text(out, is_large ? ")" : "");
    }
}

static void add_attributes(const TidbJson *column, const Pb__Column *described, bool may_count, Buffer *out) {
    buffer_add_text(out, described->nullable ? " NULL" : " NOT NULL");
    g_autoptr(GString) text = tidb_default_text(column, "default");
    if (text != NULL) {
        buffer_add_text(out, " DEFAULT ");
        add_default_value(column, described, text, out);
    }
    if (tidb_column_has(column, TIDB_ON_UPDATE_NOW)) {
        buffer_add_text(out, " ON UPDATE ");
        add_now(described, out);
    }
    if (may_count && tidb_column_has(column, TIDB_AUTO_INCREMENT))
        buffer_add_text(out, " AUTO_INCREMENT");
}

/* MariaDB has no NOT NULL for it, and skips the comment. */
static void add_generation(const TidbJson *column, const Pb__Column *described, Buffer *out) {
    buffer_printf(out, " GENERATED ALWAYS AS (%s) %s", tidb_text(column, "generated_expr_string"),
                  tidb_column_is_virtual(column) ? "VIRTUAL" : "STORED");
    if (!described->nullable)
        buffer_add_text(out, " /*!50706 NOT NULL */");
}

bool tidb_column_text_add(const TidbJson *column, bool may_count, Buffer *out, GError **error) {
    g_autoptr(Pb__Column) described = tidb_column_describe(column, error);
    if (described == NULL)
        return false;
    tidb_text_add_name(described->name, out);
    add_type(column, described, out);
    if (tidb_text(column, "generated_expr_string")[0] != '\0')
        add_generation(column, described, out);
    else
        add_attributes(column, described, may_count, out);
    tidb_text_add_comment(column, out);
    return true;
}

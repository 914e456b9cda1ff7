/* A row is spelled as its values between commas. No two rows are spelled alike: NULL is N, and a string comes
 * after its length or as its hash. */
#include "appliance/migration/row_digest.h"

#include "appliance/cli/api_client.h"
#include "appliance/sources/mysql/copy/json_fetch.h"
#include "appliance/sources/mysql/copy/result_cells.h"

#include <inttypes.h>

#define TWO_TO_THE_600 "4.149515568880993e180"

enum {
    SHA256_BYTES = 32
};

static bool is_json(const CatalogColumn *column) {
    return column->type == PB__COLUMN__TYPE__JSON;
}

/* Joining such values could pass max_allowed_packet, which would give NULL. */
static bool may_be_large(const CatalogColumn *column) {
    return column->type == PB__COLUMN__TYPE__BLOB || column->type == PB__COLUMN__TYPE__GEOMETRY ||
           is_json(column);
}

/* MySQL drops digits from a double that takes more than 22 characters, and the flavors print small numbers
 * differently. Both print a large positive one whole and alike, and a power of two scales without loss. */
static void add_magnitude(const char *name, Buffer *sql) {
    buffer_printf(sql, "CASE WHEN ABS(%s)>=1e20 THEN CONCAT('a',ABS(%s)*1e0)", name, name);
    buffer_printf(sql, " WHEN ABS(%s)>=1e-140 THEN CONCAT('b',ABS(%s)*" TWO_TO_THE_600 ")", name, name);
    buffer_printf(sql, " ELSE CONCAT('c',ABS(%s)*" TWO_TO_THE_600 "*" TWO_TO_THE_600 ") END", name);
}

/* ATAN2 tells the sign of a zero, which MariaDB's DOUBLE cannot keep. */
static void add_double(const char *name, ColumnPair column, bool crosses_flavors, Buffer *sql) {
    bool are_floats =
        column.own->type == PB__COLUMN__TYPE__FLOAT && column.other->type == PB__COLUMN__TYPE__FLOAT;
    if (crosses_flavors && !are_floats)
        buffer_printf(sql, "CONCAT(%s<0e0,", name);
    else
        buffer_printf(sql, "CONCAT(ATAN2(%s,-1)<0,", name);
    add_magnitude(name, sql);
    buffer_add_byte(sql, ')');
}

/* The other server's column may have more digits after the point. */
static void add_scaled(const char *name, const char *arithmetic, ColumnPair column, Buffer *sql) {
    buffer_printf(sql, "CONCAT(%s%s,'", name, arithmetic);
    for (uint32_t scale = column.own->scale; scale < column.other->scale; scale++)
        buffer_add_text(sql, scale == 0 ? ".0" : "0");
    buffer_add_text(sql, "')");
}

static char *bytes_of(const char *name, ColumnPair column) {
    const CatalogColumn *own = column.own;
    bool is_recoded = own->charset != NULL &&
                      (is_json(column.other) ||
                       (column.other->charset != NULL && !g_str_equal(own->charset, column.other->charset)));
    if (is_recoded)
        return g_strdup_printf("CAST(CONVERT(%s USING utf8mb4) AS BINARY)", name);
    if (own->type == PB__COLUMN__TYPE__BLOB) /* A cast gives NULL past max_allowed_packet. */
        return g_strdup(name);
    if (own->type == PB__COLUMN__TYPE__CHAR && own->charset == NULL) /* A UUID would be printed. */
        return g_strdup_printf("CAST(%s AS BINARY(%" PRIu64 "))", name, own->length);
    return g_strdup_printf("CAST(%s AS BINARY)", name);
}

static void add_bytes(const char *name, ColumnPair column, Buffer *sql) {
    g_autofree char *bytes = bytes_of(name, column);
    if (may_be_large(column.own) || may_be_large(column.other))
        buffer_printf(sql, "SHA2(%s,256)", bytes);
    else
        buffer_printf(sql, "CONCAT(LENGTH(%s),':',%s)", bytes, bytes);
}

/* The text alone does not tell 1.5 the DECIMAL from 1.5 the double, or a date from a string. */
static void add_typed_json(const char *name, Buffer *sql) {
    buffer_printf(sql, "IF(%s IS NULL,NULL,SHA2(CONCAT_WS('|',", name);
    json_fetch_add_sql(name, sql);
    buffer_add_text(sql, "),256))");
}

/* The number tells the error value from an empty member, and the text tells if the members differ. */
static void add_member(const char *name, ColumnPair column, Buffer *sql) {
    buffer_printf(sql, "CONCAT(CAST(%s AS UNSIGNED),'=',", name);
    add_bytes(name, column, sql);
    buffer_add_byte(sql, ')');
}

static void add_value(ColumnPair column, bool crosses_flavors, Buffer *sql) {
    const char *name = column.own->quoted_name;
    Pb__Column__Type type = column.own->type;
    CellKind kind = result_cell_kind(column.own);
    if (is_json(column.own) && is_json(column.other))
        add_typed_json(name, sql);
    else if (type == PB__COLUMN__TYPE__ENUM || type == PB__COLUMN__TYPE__SET)
        add_member(name, column, sql);
    else if (type == PB__COLUMN__TYPE__BIT)
        buffer_printf(sql, "CONCAT(CAST(%s AS UNSIGNED))", name);
    else if (kind == CELL_INT || kind == CELL_UINT || kind == CELL_DECIMAL)
        add_scaled(name, "+0", column, sql); /* Adding drops ZEROFILL. */
    else if (kind == CELL_TEMPORAL)
        add_scaled(name, "", column, sql);
    else if (kind == CELL_DOUBLE)
        add_double(name, column, crosses_flavors, sql);
    else
        add_bytes(name, column, sql);
}

/* SHA2, because MySQL 9.6 has no MD5. */
void row_digest_add_sql(const GArray *columns, bool crosses_flavors, Buffer *sql) {
    buffer_add_text(sql, "CAST(CONV(LEFT(SHA2(CONCAT_WS(',',''");
    for (guint i = 0; i < columns->len; i++) {
        buffer_add_text(sql, ",IFNULL(");
        add_value(g_array_index(columns, ColumnPair, i), crosses_flavors, sql);
        buffer_add_text(sql, ",'N')");
    }
    buffer_add_text(sql, "),256),16),16,10) AS UNSIGNED)");
}

bool needs_document_digest(const CatalogColumn *source, const CatalogColumn *target) {
    return is_json(target) && !is_json(source);
}

/* NULL for what the parser refuses, such as an integer beyond 63 bits. */
static char *normal_form(Slice text) {
    g_autoptr(json_t) document =
        json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    return document == NULL ? NULL : json_dumps(document, JSON_ENCODE_ANY | JSON_SORT_KEYS | JSON_COMPACT);
}

uint64_t document_digest(uint64_t digest_so_far, Slice text) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)&digest_so_far, sizeof digest_so_far);
    if (text.data != NULL) {
        g_autofree char *normal = normal_form(text);
        Slice bytes = normal == NULL ? text : slice_of_text(normal);
        g_checksum_update(checksum, (const guchar *)":", 1);
        g_checksum_update(checksum, bytes.data, (gssize)bytes.size);
    }
    uint8_t hash[SHA256_BYTES];
    g_checksum_get_digest(checksum, hash, &(gsize){sizeof hash});
    uint64_t digest = 0;
    memcpy(&digest, hash, sizeof digest);
    return digest;
}

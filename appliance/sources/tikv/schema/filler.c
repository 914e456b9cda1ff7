#include "appliance/sources/tikv/schema/filler.h"

#include "appliance/sources/mysql/copy/json_tree.h"
#include "appliance/sources/tikv/codec/cell.h"
#include "proto/charset.h"
#include "proto/row.h"

#include <math.h>

enum {
    SET_MEMBERS_MAX = 64,
    FIRST_SHORT_YEAR = 70,
};

GString *tidb_default_text(const TidbJson *column, const char *key) {
    const TidbJson *value = tidb_field(column, key);
    if (value == NULL)
        return NULL;
    if (json_is_string(value))
        return g_string_new_len(json_string_value(value), (gssize)json_string_length(value));
    g_autofree char *number = json_dumps(value, JSON_ENCODE_ANY);
    return g_string_new(number);
}

/* JSON spoils bytes that are not UTF-8, so they are kept in base64 too. */
bool tidb_default_bits(const TidbJson *column, const char *key, uint64_t *bits) {
    g_autofree char *encoded_key = g_strconcat(key, "_bit", NULL);
    gsize size = 0;
    g_autofree uint8_t *decoded = g_base64_decode(tidb_text(column, encoded_key), &size);
    Slice bytes = size > 0 ? slice_of(decoded, size) : tidb_bytes_of(tidb_field(column, key));
    *bits = (uint64_t)tidb_number(column, key);
    for (size_t i = 0; i < bytes.size; i++)
        *bits = *bits << 8 | bytes.data[i];
    return size > 0 || tidb_field(column, key) != NULL;
}

static bool add_integer(const Pb__Column *column, const char *text, Buffer *out) {
    guint64 natural = 0;
    gint64 integer = 0;
    bool is_read = column->is_unsigned
                       ? g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &natural, NULL)
                       : g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &integer, NULL);
    char *end = NULL;
    double rounded = round(g_ascii_strtod(text, &end));
    if (!is_read && (*end != '\0' || !(fabs(rounded) < 0x1p63)))
        return false;
    uint64_t bits = is_read ? natural | (uint64_t)integer : (uint64_t)(int64_t)rounded;
    cell_add_number(out, column->is_unsigned ? CELL_UINT : CELL_INT, bits);
    return true;
}

/* TiDB keeps it as it was typed, which may be with two digits. */
static bool add_year(const Pb__Column *column, const char *text, Buffer *out) {
    guint64 year = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, 99, &year, NULL))
        return add_integer(column, text, out);
    cell_add_number(out, CELL_UINT, year + (year < FIRST_SHORT_YEAR ? 2000 : 1900));
    return true;
}

static bool add_real(const Pb__Column *column, const char *text, Buffer *out) {
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    Datum datum = {.kind = DATUM_REAL};
    memcpy(&datum.bits, &value, sizeof value);
    return *end == '\0' && tidb_cell_add(column, &datum, NULL, out);
}

static bool add_decimal(const Pb__Column *column, const char *text, Buffer *out) {
    if (!g_regex_match_simple("^[-+]?\\d*\\.?\\d*\\z", text, 0, 0))
        return false;
    size_t start = cell_start(out, CELL_DECIMAL);
    if (text[0] == '-')
        buffer_add_byte(out, '-');
    text += strspn(text, "-+0");
    if (!g_ascii_isdigit(text[0]))
        buffer_add_byte(out, '0');
    buffer_add_text(out, text);
    out->size -= g_str_has_suffix(text, ".");
    tidb_decimal_rescale(out, start, column->scale);
    cell_finish(out, start);
    return true;
}

static bool add_temporal(const Pb__Column *column, const char *text, Buffer *out) {
    if (text[0] == '\0')
        return tidb_cell_add(column, &(Datum){.kind = DATUM_INTEGER}, NULL, out);
    bool is_time = column->type == PB__COLUMN__TYPE__TIME;
    const char *form = is_time ? "^-?\\d{2,3}:\\d\\d:\\d\\d(\\.\\d+)?\\z"
                               : "^\\d{4}-\\d\\d-\\d\\d( \\d\\d:\\d\\d:\\d\\d(\\.\\d+)?)?\\z";
    if (!g_regex_match_simple(form, text, 0, 0))
        return false;
    size_t start = cell_start(out, CELL_TEMPORAL);
    bool is_date = column->type == PB__COLUMN__TYPE__DATE;
    size_t whole_size = strcspn(text, is_date ? " " : ".");
    buffer_add(out, text, whole_size);
    if (!is_date && strchr(text, ':') == NULL)
        buffer_add_text(out, " 00:00:00");
    const char *digit = text + whole_size + (text[whole_size] == '.');
    if (column->scale > 0)
        buffer_add_byte(out, '.');
    for (size_t i = 0; i < column->scale; i++)
        buffer_add_byte(out, *digit == '\0' ? '0' : (uint8_t)*digit++);
    cell_finish(out, start);
    return true;
}

/* From 1; 0 for none. An exact match wins over one that a collation may allow. */
static size_t member_number(const Pb__Column *column, const char *name) {
    size_t number = 0;
    for (size_t i = 0; i < column->n_members; i++) {
        Slice member = slice_of_field(column->members[i]);
        if (slice_equal(member, slice_of_text(name)))
            return i + 1;
        if (member.size == strlen(name) &&
            g_ascii_strncasecmp((const char *)member.data, name, member.size) == 0)
            number = i + 1;
    }
    return number;
}

static bool add_set(const Pb__Column *column, const char *text, Buffer *out) {
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    uint64_t mask = 0;
    for (char **name = names; *name != NULL; name++) {
        size_t number = member_number(column, *name);
        if (number == 0 || number > SET_MEMBERS_MAX)
            return false;
        mask |= UINT64_C(1) << (number - 1);
    }
    cell_add_number(out, CELL_UINT, mask);
    return true;
}

static bool add_json(const char *text, Buffer *out) {
    g_auto(JsonTree) tree = {0};
    size_t start = cell_start(out, CELL_JSON);
    bool is_encoded = json_tree_parse(&tree, slice_of_text(text[0] == '\0' ? "null" : text)) &&
                      json_tree_encode(&tree, out);
    cell_finish(out, start);
    return is_encoded;
}

static bool add_vector(const char *text, Buffer *out) {
    g_autoptr(TidbJson) numbers = json_loads(text[0] == '\0' ? "[]" : text, 0, NULL);
    size_t start = cell_start(out, CELL_BYTES);
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        float number = (float)json_number_value(json_array_get(numbers, i));
        buffer_add(out, &number, sizeof number);
    }
    cell_finish(out, start);
    return json_is_array(numbers);
}

static void add_string(const Pb__Column *column, const GString *text, Buffer *out) {
    size_t start = cell_start(out, CELL_BYTES);
    buffer_add(out, text->str, text->len);
    bool is_padded = column->type == PB__COLUMN__TYPE__CHAR && column->collation == COLLATION_BINARY;
    bool is_trimmed = column->type == PB__COLUMN__TYPE__CHAR && !is_padded;
    while (is_trimmed && out->size > start && out->data[out->size - 1] == ' ')
        out->size--;
    while (is_padded && out->size - start < column->length)
        buffer_add_byte(out, 0);
    cell_finish(out, start);
}

/* An empty text gives the type's zero. */
static bool add_parsed(const Pb__Column *column, const GString *text, Buffer *out) {
    switch (column->type) {
    case PB__COLUMN__TYPE__FLOAT:
    case PB__COLUMN__TYPE__DOUBLE:
        return add_real(column, text->str, out);
    case PB__COLUMN__TYPE__DECIMAL:
        return add_decimal(column, text->str, out);
    case PB__COLUMN__TYPE__YEAR:
        return add_year(column, text->str, out);
    case PB__COLUMN__TYPE__DATE:
    case PB__COLUMN__TYPE__TIME:
    case PB__COLUMN__TYPE__DATETIME:
    case PB__COLUMN__TYPE__TIMESTAMP:
        return add_temporal(column, text->str, out);
    case PB__COLUMN__TYPE__ENUM:
        cell_add_number(out, CELL_UINT, MAX(member_number(column, text->str), 1));
        return text->len == 0 || member_number(column, text->str) > 0;
    case PB__COLUMN__TYPE__SET:
        return add_set(column, text->str, out);
    case PB__COLUMN__TYPE__JSON:
        return add_json(text->str, out);
    case PB__COLUMN__TYPE__VECTOR:
        return add_vector(text->str, out);
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
    case PB__COLUMN__TYPE__BLOB:
        add_string(column, text, out);
        return true;
    default:
        return add_integer(column, text->str, out);
    }
}

/* The first versions of TiDB kept a TIMESTAMP's default in their server's zone. */
static bool is_in_unknown_zone(const TidbJson *column, const Pb__Column *described, const char *text) {
    return described->type == PB__COLUMN__TYPE__TIMESTAMP && tidb_number(column, "version") == 0 &&
           strpbrk(text, "123456789") != NULL;
}

bool tidb_filler_add(const TidbJson *column, const Pb__Column *described, Buffer *out) {
    uint64_t bits = 0;
    if (described->type == PB__COLUMN__TYPE__BIT &&
        (tidb_default_bits(column, "origin_default", &bits) || !described->nullable)) {
        cell_add_number(out, CELL_UINT, bits);
        return true;
    }
    g_autoptr(GString) text = tidb_default_text(column, "origin_default");
    if (text == NULL && described->nullable) {
        buffer_add_byte(out, CELL_NULL);
        return true;
    }
    if (text == NULL)
        text = g_string_new("");
    return !is_in_unknown_zone(column, described, text->str) && add_parsed(described, text, out);
}

#include "sinks/codec/column_text.h"

#include "proto/charset_decoder.h"
#include "proto/float_text.h"

#include <math.h>

enum {
    SECONDS_PER_DAY = 86400,
    UNIX_EPOCH_JULIAN_DAY = 719163, /* As GDate counts. */
    WHOLE_SECONDS_SIZE = sizeof "1970-01-01 00:00:00" - 1,
};

bool column_is_text(const Pb__Column *column) {
    return column->type >= PB__COLUMN__TYPE__CHAR && column->type <= PB__COLUMN__TYPE__BLOB &&
           column->collation != COLLATION_BINARY;
}

static void add_type_name(Buffer *out, const Pb__Column *column) {
    bool is_text = column_is_text(column);
    if (column->type == PB__COLUMN__TYPE__BLOB) {
        const char *larger = column->length == UINT32_MAX  ? "long"
                             : column->length > UINT16_MAX ? "medium"
                                                           : "";
        buffer_add_text(out, column->length <= UINT8_MAX ? "tiny" : larger);
        buffer_add_text(out, is_text ? "text" : "blob");
    } else if (column->type == PB__COLUMN__TYPE__CHAR) {
        buffer_add_text(out, is_text ? "char" : "binary");
    } else if (column->type == PB__COLUMN__TYPE__VARCHAR) {
        buffer_add_text(out, is_text ? "varchar" : "varbinary");
    } else { /* The others are called in SQL as in the message. */
        g_autofree char *name = g_ascii_strdown(
            protobuf_c_enum_descriptor_get_value(&pb__column__type__descriptor, (int)column->type)->name, -1);
        buffer_add_text(out, name);
    }
}

static void add_members(Buffer *out, const Pb__Column *column, const Charset *charset) {
    g_auto(Buffer) member = {0};
    for (size_t i = 0; i < column->n_members; i++) {
        member.size = 0;
        charset_decode(charset_decoder(charset), slice_of_field(column->members[i]), &member);
        buffer_add_text(out, i == 0 ? "('" : ",'");
        for (size_t n = 0; n < member.size; n++) {
            if (member.data[n] == '\'' || member.data[n] == '\\')
                buffer_add_byte(out, member.data[n]);
            buffer_add_byte(out, member.data[n]);
        }
        buffer_add_text(out, i + 1 == column->n_members ? "')" : "'");
    }
}

static void add_type_arguments(Buffer *out, const Pb__Column *column, const Charset *charset) {
    switch (column->type) {
    case PB__COLUMN__TYPE__DECIMAL:
        buffer_printf(out, "(%u,%u)", column->length, column->scale);
        break;
    case PB__COLUMN__TYPE__BIT:
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
        buffer_printf(out, "(%zu)", column->length / (charset == NULL ? 1 : charset_longest_char(charset)));
        break;
    case PB__COLUMN__TYPE__ENUM:
    case PB__COLUMN__TYPE__SET:
        if (charset != NULL)
            add_members(out, column, charset);
        break;
    default:
        if (column->scale > 0)
            buffer_printf(out, "(%u)", column->scale);
    }
}

void column_add_type(Buffer *out, const Pb__Column *column, const Charset *charset, bool is_full) {
    add_type_name(out, column);
    if (is_full)
        add_type_arguments(out, column, charset);
    if (column->is_unsigned && column->type <= PB__COLUMN__TYPE__DECIMAL)
        buffer_add_text(out, " unsigned");
}

bool column_add_vector(Buffer *out, Slice floats) {
    buffer_add_byte(out, '[');
    for (float element = 0; wire_copy(&floats, &element, sizeof element);) {
        if (!isfinite(element))
            return false;
        float_text_add_plain(float_digits_of_float(element), out);
        if (floats.size > 0)
            buffer_add_byte(out, ',');
    }
    buffer_add_byte(out, ']');
    return floats.size == 0;
}

static int64_t number_at(Slice text, size_t offset, size_t digits) {
    int64_t number = 0;
    for (size_t i = offset; i < offset + digits; i++)
        number = number * 10 + (text.data[i] - '0');
    return number;
}

static void add_field(Buffer *out, char separator, int64_t value) {
    buffer_add_byte(out, (uint8_t)separator);
    buffer_add_digits(out, (uint64_t)value, 2);
}

void column_add_local_time(Buffer *out, Slice utc, GTimeZone *zone) {
    if (utc.size < WHOLE_SECONDS_SIZE || number_at(utc, 0, 4) == 0) { /* The zero value is in no zone. */
        buffer_add_slice(out, utc);
        return;
    }
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)number_at(utc, 8, 2), (GDateMonth)number_at(utc, 5, 2),
                   (GDateYear)number_at(utc, 0, 4));
    int64_t seconds = (int64_t)g_date_get_julian(&date) * SECONDS_PER_DAY + number_at(utc, 11, 2) * 3600 +
                      number_at(utc, 14, 2) * 60 + number_at(utc, 17, 2);
    int64_t unix_time = seconds - (int64_t)UNIX_EPOCH_JULIAN_DAY * SECONDS_PER_DAY;
    seconds +=
        g_time_zone_get_offset(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, unix_time));
    g_date_set_julian(&date, (guint32)(seconds / SECONDS_PER_DAY));
    buffer_add_digits(out, g_date_get_year(&date), 4);
    add_field(out, '-', g_date_get_month(&date));
    add_field(out, '-', g_date_get_day(&date));
    add_field(out, ' ', seconds % SECONDS_PER_DAY / 3600);
    add_field(out, ':', seconds % 3600 / 60);
    add_field(out, ':', seconds % 60);
    buffer_add(out, utc.data + WHOLE_SECONDS_SIZE, utc.size - WHOLE_SECONDS_SIZE);
}

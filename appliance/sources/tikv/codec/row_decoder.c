/* A column's value is looked for in the row's value, then in its key, and last in the layout. That order
 * needs no collations: where the key has only a string's weights, the value has its text. */
#include "appliance/sources/tikv/codec/row_decoder.h"

#include "appliance/sources/tikv/codec/cell.h"
#include "appliance/sources/tikv/codec/keys.h"
#include "appliance/sources/tikv/codec/layout.pb-c.h"
#include "proto/span.h"

enum {
    FORMAT_2 = 0x80,
    FLAG_LARGE = 1,
    FLAG_CHECKSUM = 2,
    SCALE_MAX = 81,
    KEY_SHOWN_BYTES = 64,
    KEEP_BYTES = 1 << 16,
};

struct TidbDecoder {
    Buffer packed;
    Pb__TidbLayout *layout;
    Pb__Table *table;
    uint32_t *place_of_id; /* A column's index plus one, or 0. */
    size_t id_count;
    bool has_unique_values;
    Datum *found; /* Of the row at hand. */
    Buffer scratch;
    Buffer compared;
};

static bool index_columns(TidbDecoder *decoder) {
    const Pb__TidbLayout *layout = decoder->layout;
    for (size_t i = 0; i < layout->n_columns; i++) {
        const Pb__TidbColumn *column = layout->columns[i];
        if (column->id > TIDB_COLUMN_ID_MAX || decoder->table->columns[i]->scale > SCALE_MAX)
            return false;
        decoder->id_count = MAX(decoder->id_count, column->id + 1);
        decoder->has_unique_values |= column->is_unique;
    }
    decoder->place_of_id = g_new0(uint32_t, decoder->id_count);
    for (size_t i = 0; i < layout->n_columns; i++)
        decoder->place_of_id[layout->columns[i]->id] = (uint32_t)i + 1;
    decoder->found = g_new(Datum, layout->n_columns);
    return true;
}

TidbDecoder *tidb_decoder_new(Slice layout) {
    g_autoptr(TidbDecoder) decoder = g_new0(TidbDecoder, 1);
    decoder->layout = pb__tidb_layout__unpack(NULL, layout.size, layout.data);
    if (decoder->layout == NULL)
        return NULL;
    decoder->table = pb__table__unpack(NULL, decoder->layout->table.len, decoder->layout->table.data);
    if (decoder->table == NULL || decoder->table->n_columns != decoder->layout->n_columns ||
        !index_columns(decoder))
        return NULL;
    buffer_add_slice(&decoder->packed, layout);
    return g_steal_pointer(&decoder);
}

void tidb_decoder_free(TidbDecoder *decoder) {
    buffer_free(&decoder->packed);
    message_free(decoder->layout);
    message_free(decoder->table);
    g_free(decoder->place_of_id);
    g_free(decoder->found);
    buffer_free(&decoder->scratch);
    buffer_free(&decoder->compared);
    g_free(decoder);
}

Slice tidb_decoder_layout(const TidbDecoder *decoder) {
    return buffer_slice(&decoder->packed);
}

const Pb__Table *tidb_decoder_table(const TidbDecoder *decoder) {
    return decoder->table;
}

Slice tidb_decoder_definition(const TidbDecoder *decoder) {
    return slice_of_field(decoder->layout->table);
}

/* A row may hold columns that were dropped since, or that are still being added. */
static bool find_column(const TidbDecoder *decoder, uint64_t id, size_t *index) {
    if (id >= decoder->id_count || decoder->place_of_id[id] == 0)
        return false;
    *index = decoder->place_of_id[id] - 1;
    return true;
}

/* Pairs of a column's id and its value; or one NULL, for no columns. */
static bool read_format_1(TidbDecoder *decoder, Slice value) {
    if (value.size == 1)
        return value.data[0] == 0;
    while (value.size > 0) {
        Datum id = {0};
        Datum datum = {0};
        size_t index = 0;
        if (!datum_take(&value, &id) || id.kind != DATUM_INTEGER || !datum_take(&value, &datum))
            return false;
        if (find_column(decoder, id.bits, &index))
            decoder->found[index] = datum;
    }
    return true;
}

/* Flags, two counts, the ids of the values, the ids of the NULLs, where each value ends, and the values. */
static bool read_format_2(TidbDecoder *decoder, Slice value) {
    uint8_t flags = 0;
    uint16_t counts[2];
    if (!wire_skip(&value, 1) || !wire_copy(&value, &flags, 1) || !wire_copy(&value, counts, sizeof counts) ||
        (flags & ~(FLAG_LARGE | FLAG_CHECKSUM)) != 0)
        return false;
    size_t id_width = flags & FLAG_LARGE ? 4 : 1;
    size_t end_width = flags & FLAG_LARGE ? 4 : 2;
    Slice ids;
    Slice null_ids;
    Slice ends;
    if (!wire_take(&value, counts[0] * id_width, &ids) ||
        !wire_take(&value, counts[1] * id_width, &null_ids) ||
        !wire_take(&value, counts[0] * end_width, &ends))
        return false;
    uint64_t id = 0;
    size_t index = 0;
    for (uint64_t start = 0, end = 0; wire_uint(&ids, id_width, &id); start = end) {
        Slice bytes;
        if (!wire_uint(&ends, end_width, &end) || end < start || !wire_take(&value, end - start, &bytes))
            return false;
        if (find_column(decoder, id, &index) &&
            !datum_read_untagged(bytes, decoder->table->columns[index], &decoder->found[index]))
            return false;
    }
    while (wire_uint(&null_ids, id_width, &id)) {
        if (find_column(decoder, id, &index))
            decoder->found[index].kind = DATUM_NULL;
    }
    return value.size == 0 || (flags & FLAG_CHECKSUM) != 0;
}

static bool read_value(TidbDecoder *decoder, Slice value) {
    for (size_t i = 0; i < decoder->table->n_columns; i++)
        decoder->found[i].kind = DATUM_MISSING;
    if (value.size == 0)
        return false;
    return value.data[0] == FORMAT_2 ? read_format_2(decoder, value) : read_format_1(decoder, value);
}

static bool read_handle_part(const TidbDecoder *decoder, Slice key, uint32_t part, Datum *out) {
    int64_t physical_id = 0;
    Slice handle;
    if (!tidb_row_key_read(key, &physical_id, &handle))
        return false;
    if (!decoder->layout->has_common_handle) {
        *out = (Datum){.kind = DATUM_INTEGER};
        bool is_read = wire_uint_big_endian(&handle, sizeof out->bits, &out->bits) && handle.size == 0;
        out->bits ^= TIDB_SIGN_BIT;
        return is_read;
    }
    for (uint32_t i = 0; i < part; i++) {
        if (!datum_take(&handle, out) || out->kind == DATUM_NULL) /* Zeros pad a short handle. */
            return false;
    }
    return true;
}

static bool add_cell(TidbDecoder *decoder, Slice key, size_t index, Buffer *out) {
    const Pb__TidbColumn *column = decoder->layout->columns[index];
    Datum *datum = &decoder->found[index];
    if (datum->kind == DATUM_MISSING && column->handle_part == 0) {
        buffer_add_slice(out, slice_of_field(column->filler));
        return column->filler.len > 0;
    }
    return (datum->kind != DATUM_MISSING || read_handle_part(decoder, key, column->handle_part, datum)) &&
           tidb_cell_add(decoder->table->columns[index], datum, &decoder->scratch, out);
}

/* `column` is NULL if the row as a whole is at fault. */
static bool fail_row(const TidbDecoder *decoder, Slice key, const char *column, GError **error) {
    g_autofree char *span = span_name(decoder->table->database, decoder->table->name);
    g_autofree char *quoted = column == NULL ? NULL : quote_name(column);
    g_auto(Buffer) hex = {0};
    for (size_t i = 0; i < MIN(key.size, KEY_SHOWN_BYTES); i++)
        buffer_printf(&hex, "%02x", key.data[i]);
    return fail(error,
                "could not read %s in the row of %s with the key %s\n"
                "hint: Run ADMIN CHECK TABLE on the source. If the table is sound, upgrade ringfeed.",
                quoted == NULL ? "the values" : quoted, span, buffer_text(&hex));
}

static bool fail_cell(const TidbDecoder *decoder, Slice key, size_t index, GError **error) {
    const char *name = decoder->table->columns[index]->name;
    if (decoder->found[index].kind != DATUM_MISSING || decoder->layout->columns[index]->handle_part > 0)
        return fail_row(decoder, key, name, error);
    g_autofree char *span = span_name(decoder->table->database, decoder->table->name);
    g_autofree char *quoted = quote_name(name);
    return fail(error,
                "a row of %s is older than its column %s, whose first default cannot be read\n"
                "hint: Leave the table out, or load its rows into a new table on the source and copy that.",
                span, quoted);
}

bool tidb_decoder_add_image(TidbDecoder *decoder, Slice key, Slice value, Buffer *out, GError **error) {
    if (!read_value(decoder, value))
        return fail_row(decoder, key, NULL, error);
    for (size_t i = 0; i < decoder->table->n_columns; i++) {
        if (!add_cell(decoder, key, i, out))
            return fail_cell(decoder, key, i, error);
    }
    if (decoder->scratch.capacity > KEEP_BYTES)
        buffer_reset(&decoder->scratch, KEEP_BYTES);
    return true;
}

static bool add_unique_cells(TidbDecoder *decoder, Slice key, Slice value) {
    if (!read_value(decoder, value))
        return false;
    for (size_t i = 0; i < decoder->table->n_columns; i++) {
        if (decoder->layout->columns[i]->is_unique && !add_cell(decoder, key, i, &decoder->compared))
            return false;
    }
    return true;
}

bool tidb_decoder_unique_differs(TidbDecoder *decoder, Slice key, Slice first, Slice second) {
    Buffer *cells = &decoder->compared;
    buffer_reset(cells, KEEP_BYTES);
    if (!decoder->has_unique_values || !add_unique_cells(decoder, key, first))
        return false;
    size_t middle = cells->size;
    return add_unique_cells(decoder, key, second) &&
           !slice_equal(slice_of(cells->data, middle), slice_of(cells->data + middle, cells->size - middle));
}

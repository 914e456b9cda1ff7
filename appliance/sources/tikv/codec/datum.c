#include "appliance/sources/tikv/codec/datum.h"

#include "appliance/sources/tikv/codec/json_document.h"
#include "appliance/sources/tikv/codec/keys.h"
#include "appliance/sources/tikv/codec/varint.h"

enum {
    TAG_NULL = 0,
    TAG_GROUPED_BYTES = 1,
    TAG_BYTES = 2,
    TAG_INT = 3,
    TAG_UINT = 4,
    TAG_REAL = 5,
    TAG_DECIMAL = 6,
    TAG_DURATION = 7,
    TAG_VARINT = 8,
    TAG_UVARINT = 9,
    TAG_JSON = 10,
    TAG_VECTOR = 20,
};

static bool take_zigzag(Slice *from, uint64_t *out) {
    if (!varint_take(from, out))
        return false;
    *out = (*out >> 1) ^ -(*out & 1);
    return true;
}

static bool take_sortable_int(Slice *from, uint64_t *out) {
    if (!wire_uint_big_endian(from, sizeof *out, out))
        return false;
    *out ^= TIDB_SIGN_BIT;
    return true;
}

static bool take_real(Slice *from, Datum *out) {
    out->kind = DATUM_REAL;
    if (!wire_uint_big_endian(from, sizeof out->bits, &out->bits))
        return false;
    out->bits = out->bits & TIDB_SIGN_BIT ? out->bits ^ TIDB_SIGN_BIT : ~out->bits;
    return true;
}

/* Nine digits take four bytes, and fewer take a byte for every two. */
static size_t digits_size(size_t digits) {
    return digits / 9 * 4 + (digits % 9 + 1) / 2;
}

static bool take_decimal(Slice *from, Datum *out) {
    out->kind = DATUM_DECIMAL;
    if (from->size < 2)
        return false;
    size_t precision = from->data[0];
    size_t scale = from->data[1];
    return scale <= precision &&
           wire_take(from, 2 + digits_size(precision - scale) + digits_size(scale), &out->bytes);
}

static bool take_vector(Slice *from, Datum *out) {
    uint64_t count = 0;
    out->kind = DATUM_VECTOR;
    return wire_uint(from, sizeof(uint32_t), &count) && wire_take(from, count * sizeof(float), &out->bytes);
}

bool datum_take(Slice *from, Datum *out) {
    uint8_t tag = 0;
    uint64_t size = 0;
    if (!wire_copy(from, &tag, 1))
        return false;
    out->kind = DATUM_INTEGER;
    switch (tag) {
    case TAG_NULL:
        out->kind = DATUM_NULL;
        return true;
    case TAG_GROUPED_BYTES:
        out->kind = DATUM_GROUPED_BYTES;
        return tidb_take_grouped(from, &out->bytes);
    case TAG_BYTES:
        out->kind = DATUM_BYTES;
        return take_zigzag(from, &size) && wire_take(from, size, &out->bytes);
    case TAG_INT:
    case TAG_DURATION:
        return take_sortable_int(from, &out->bits);
    case TAG_UINT:
        return wire_uint_big_endian(from, sizeof out->bits, &out->bits);
    case TAG_REAL:
        return take_real(from, out);
    case TAG_DECIMAL:
        return take_decimal(from, out);
    case TAG_VARINT:
        return take_zigzag(from, &out->bits);
    case TAG_UVARINT:
        return varint_take(from, &out->bits);
    case TAG_JSON:
        out->kind = DATUM_JSON;
        return tidb_json_take(from, &out->bytes);
    case TAG_VECTOR:
        return take_vector(from, out);
    default:
        return false;
    }
}

static bool read_integer(Slice bytes, bool is_signed, Datum *out) {
    size_t width = bytes.size;
    out->kind = DATUM_INTEGER;
    if ((width != 1 && width != 2 && width != 4 && width != 8) || !wire_uint(&bytes, width, &out->bits))
        return false;
    uint64_t sign = is_signed ? UINT64_C(1) << (8 * width - 1) : 0;
    out->bits = (out->bits ^ sign) - sign;
    return true;
}

bool datum_read_untagged(Slice bytes, const Pb__Column *column, Datum *out) {
    switch (column->type) {
    case PB__COLUMN__TYPE__FLOAT:
    case PB__COLUMN__TYPE__DOUBLE:
        return take_real(&bytes, out) && bytes.size == 0;
    case PB__COLUMN__TYPE__DECIMAL:
        return take_decimal(&bytes, out) && bytes.size == 0;
    case PB__COLUMN__TYPE__VECTOR:
        return take_vector(&bytes, out) && bytes.size == 0;
    case PB__COLUMN__TYPE__JSON:
        *out = (Datum){.kind = DATUM_JSON, .bytes = bytes};
        return true;
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
    case PB__COLUMN__TYPE__BLOB:
        *out = (Datum){.kind = DATUM_BYTES, .bytes = bytes};
        return true;
    case PB__COLUMN__TYPE__TIME:
    case PB__COLUMN__TYPE__YEAR:
        return read_integer(bytes, true, out);
    default:
        return read_integer(bytes, column->type <= PB__COLUMN__TYPE__BIGINT && !column->is_unsigned, out);
    }
}

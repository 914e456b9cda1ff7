#include "appliance/sources/tikv/schema/fields.h"

#include <math.h>

TidbJson *tidb_json_parse(Slice text, const char *what, GError **error) {
    const char *data = text.size == 0 ? "" : (const char *)text.data;
    json_error_t problem;
    g_autoptr(TidbJson) parsed = json_loadb(data, text.size, JSON_ALLOW_NUL, &problem);
    /* Jansson has no unsigned integers. Ids are small enough to pass through a double. */
    if (parsed == NULL && json_error_code(&problem) == json_error_numeric_overflow)
        parsed = json_loadb(data, text.size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
    if (json_is_object(parsed))
        return g_steal_pointer(&parsed);
    fail(error,
         "the source's record of %s is not a JSON object\n"
         "hint: Check that the address is that of a TiDB cluster's PD, version 7.5 or later.",
         what);
    return NULL;
}

int64_t tidb_number_of(const TidbJson *value) {
    if (!json_is_real(value))
        return json_integer_value(value);
    return fabs(json_real_value(value)) < 0x1p63 ? (int64_t)json_real_value(value) : 0;
}

const char *tidb_name_of(const TidbJson *value) {
    return tidb_text(value, "O");
}

Slice tidb_bytes_of(const TidbJson *value) {
    return json_is_string(value) ? slice_of(json_string_value(value), json_string_length(value))
                                 : slice_of_text("");
}

int64_t tidb_number(const TidbJson *object, const char *key) {
    return tidb_number_of(json_object_get(object, key));
}

const char *tidb_name(const TidbJson *object, const char *key) {
    return tidb_name_of(json_object_get(object, key));
}

const char *tidb_text(const TidbJson *object, const char *key) {
    return (const char *)tidb_bytes_of(json_object_get(object, key)).data;
}

bool tidb_flag(const TidbJson *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

TidbJson *tidb_field(const TidbJson *object, const char *key) {
    TidbJson *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

bool tidb_is_public(const TidbJson *object) {
    return tidb_number(object, "state") == TIDB_STATE_PUBLIC;
}

bool tidb_is_same_name(const char *one, const char *other) {
    g_autofree char *first = g_utf8_casefold(one, -1);
    g_autofree char *second = g_utf8_casefold(other, -1);
    return g_str_equal(first, second);
}

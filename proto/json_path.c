#include "proto/json_path.h"

#include <jansson.h>

static bool skip_text(Slice *path, const char *text) {
    size_t size = strlen(text);
    return path->size >= size && memcmp(path->data, text, size) == 0 && wire_skip(path, size);
}

static bool read_index(Slice *path, JsonLeg *leg) {
    leg->is_from_end = skip_text(path, "last");
    if (leg->is_from_end && !skip_text(path, "-"))
        return skip_text(path, "]");
    size_t digits = 0;
    for (; digits < path->size && g_ascii_isdigit(path->data[digits]) && leg->index <= UINT32_MAX; digits++)
        leg->index = leg->index * 10 + (path->data[digits] - '0');
    return digits > 0 && wire_skip(path, digits) && skip_text(path, "]");
}

static bool read_quoted_key(Slice *path, GStringChunk *strings, JsonLeg *leg) {
    size_t end = 1;
    while (end < path->size && path->data[end] != '"')
        end += path->data[end] == '\\' ? 2 : 1;
    Slice quoted;
    if (!wire_take(path, end + 1, &quoted))
        return false;
    json_t *key = json_loadb((const char *)quoted.data, quoted.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (key == NULL)
        return false;
    size_t size = json_string_length(key);
    leg->key = slice_of(g_string_chunk_insert_len(strings, json_string_value(key), (gssize)size), size);
    json_decref(key);
    return true;
}

bool json_path_next_leg(Slice *path, GStringChunk *strings, JsonLeg *leg) {
    *leg = (JsonLeg){.is_key = skip_text(path, ".")};
    if (!leg->is_key)
        return skip_text(path, "[") && read_index(path, leg);
    if (path->size > 0 && path->data[0] == '"')
        return read_quoted_key(path, strings, leg);
    size_t size = 0;
    while (size < path->size && path->data[size] != '.' && path->data[size] != '[')
        size++;
    return size > 0 && wire_take(path, size, &leg->key);
}

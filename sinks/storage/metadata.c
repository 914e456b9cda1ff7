#include "sinks/storage/metadata.h"

#include "sinks/storage/layout.h"

#include <inttypes.h>
#include <jansson.h>

enum {
    METADATA_BYTES_MAX = 4096
};

bool metadata_read(ObjectStore *store, uint64_t *ts, GError **error) {
    g_auto(Buffer) text = {0};
    bool is_found = false;
    if (!object_get(store, LAYOUT_METADATA, METADATA_BYTES_MAX, &text, &is_found, error))
        return false;
    json_t *metadata = json_loadb(buffer_text(&text), text.size, 0, NULL);
    const json_t *field = json_object_get(metadata, "checkpoint-ts");
    bool is_valid = json_is_integer(field) && json_integer_value(field) >= 0;
    *ts = is_valid ? (uint64_t)json_integer_value(field) : 0;
    json_decref(metadata);
    return is_valid || !is_found ||
           fail(error,
                "%s/" LAYOUT_METADATA " is not a changefeed's\nhint: Give a place that nothing else uses.",
                object_store_location(store));
}

bool metadata_write(ObjectStore *store, uint64_t ts, GError **error) {
    g_autofree char *text = g_strdup_printf("{\"checkpoint-ts\":%" PRIu64 "}", ts);
    return object_replace(store, LAYOUT_METADATA, slice_of_text(text), error);
}

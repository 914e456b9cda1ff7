#include "sinks/kafka/large_message.h"

#include "sinks/codec/json_base64.h"

#include <lz4frame.h>
#include <snappy-c.h>

static bool check_protocol(const LargeHandling *handling, const Codec *codec, GError **error) {
    if (handling->option == LARGE_STOPS && handling->compression == VALUES_PLAIN)
        return true;
    if (codec->ops->add_key_only == NULL)
        return fail(error,
                    "protocol=%s has no large-message-handle\nhint: Leave that out, or use canal-json or "
                    "open-protocol.",
                    codec->ops->protocol);
    if (handling->option != LARGE_STOPS && !codec->ops->is_batched && !codec->has_tidb_extension)
        return fail(error,
                    "protocol=%s marks a message that stands in for a large row only with its extension\n"
                    "hint: Add enable-tidb-extension=true.",
                    codec->ops->protocol);
    return !handling->stores_raw_values || !codec->ops->is_batched ||
           fail(error,
                "a value of protocol=%s cannot be read without its key\nhint: Leave out "
                "claim-check-raw-value.",
                codec->ops->protocol);
}

bool large_handling_read(LargeHandling *handling, const Codec *codec, Parameters *parameters,
                         GError **error) {
    static const char *const options[] = {"none", "handle-key-only", "claim-check", NULL};
    static const char *const compressions[] = {"none", "snappy", "lz4", NULL};
    unsigned option = LARGE_STOPS;
    unsigned compression = VALUES_PLAIN;
    const char *uri = parameters_text(parameters, "claim-check-storage-uri");
    if (!parameters_choice(parameters, "large-message-handle-option", options, &option, error) ||
        !parameters_choice(parameters, "large-message-handle-compression", compressions, &compression,
                           error) ||
        !parameters_flag(parameters, "claim-check-raw-value", &handling->stores_raw_values, error))
        return false;
    handling->option = option;
    handling->compression = compression;
    if (!check_protocol(handling, codec, error))
        return false;
    if (option != LARGE_CLAIM_CHECK)
        return true;
    if (uri == NULL)
        return fail(error,
                    "claim-check has no place for large messages\nhint: Give claim-check-storage-uri.");
    handling->claims = object_store_open(uri, "claim-check-storage-uri", error);
    return handling->claims != NULL;
}

void large_handling_clear(LargeHandling *handling) {
    g_clear_pointer(&handling->claims, object_store_free);
}

/* Neither can fail, with room for the worst case. */
Slice large_handling_compress(const LargeHandling *handling, Slice value, Buffer *room) {
    if (handling->compression == VALUES_PLAIN || value.size == 0)
        return value;
    room->size = 0;
    size_t size = 0;
    if (handling->compression == VALUES_SNAPPY) {
        size = snappy_max_compressed_length(value.size);
        char *out = (char *)buffer_reserve(room, size);
        snappy_compress((const char *)value.data, value.size, out, &size);
    } else {
        size_t most = LZ4F_compressFrameBound(value.size, NULL);
        size = LZ4F_compressFrame(buffer_reserve(room, most), most, value.data, value.size, NULL);
    }
    room->size = size;
    return buffer_slice(room);
}

static void add_envelope(Buffer *out, Slice key, Slice value) {
    buffer_add_text(out, "{\"key\":");
    if (key.size == 0)
        buffer_add_text(out, "null");
    else
        json_add_base64(out, key);
    buffer_add_text(out, ",\"value\":");
    json_add_base64(out, value);
    buffer_add_byte(out, '}');
}

char *large_handling_deposit(const LargeHandling *handling, ObjectStore *store, Slice key, Slice value,
                             GError **error) {
    g_auto(Buffer) envelope = {0};
    if (!handling->stores_raw_values)
        add_envelope(&envelope, key, value);
    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *name = g_strconcat(uuid, ".json", NULL);
    if (!object_put(store, name, handling->stores_raw_values ? value : buffer_slice(&envelope), error))
        return NULL;
    return g_strconcat(object_store_location(store), "/", name, NULL);
}

/* Reads the input as TOML, as YAML and as JSON. What is accepted must come back the same through JSON. */
#include "appliance/config/config.h"

static void check_round_trip(const Pb__Config *config) {
    json_t *json = config_to_json(config);
    g_autoptr(Pb__Config) again = config_from_json(json, NULL, NULL);
    json_decref(json);
    g_assert(again != NULL);
    g_auto(Buffer) first = {0};
    g_auto(Buffer) second = {0};
    message_pack(config, &first);
    message_pack(again, &second);
    g_assert(slice_equal(buffer_slice(&first), buffer_slice(&second)));
}

static void check(Pb__Config *config, GError **error) {
    g_assert(config != NULL ? *error == NULL : strstr((*error)->message, "\nhint: ") != NULL);
    if (config != NULL)
        check_round_trip(config);
    message_free(config);
    g_clear_error(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    GError *error = NULL;
    check(config_read_text("fuzz", slice_of(data, size), CONFIG_TOML, warnings, &error), &error);
    check(config_read_text("fuzz", slice_of(data, size), CONFIG_YAML, warnings, &error), &error);
    json_t *json = json_loadb((const char *)data, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (json != NULL)
        check(config_from_json(json, warnings, &error), &error);
    json_decref(json);
    return 0;
}

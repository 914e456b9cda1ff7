#include "appliance/coordinator/body_fields.h"

static const char *const without_effect[] = {"keyspace",  "namespace", "pd_addrs",        "ca_path",
                                             "cert_path", "key_path",  "cert_allowed_cn", NULL};

bool body_has_only(json_t *body, const char *const *known, GError **error) {
    for (void *next = json_object_iter(body); next != NULL; next = json_object_iter_next(body, next)) {
        const char *name = json_object_iter_key(next);
        if (g_strv_contains(known, name) || g_strv_contains(without_effect, name))
            continue;
        g_autofree char *list = g_strjoinv(", ", (char **)known);
        return refuse(error, API_INVALID_PARAMETER,
                      "the body has the unknown field \"%.*s\"\nhint: This route takes %s.",
                      (int)MIN(strcspn(name, ":"), 100), name, list);
    }
    return true;
}

bool body_text(const json_t *body, const char *name, const char **value, GError **error) {
    const json_t *field = json_object_get(body, name);
    if (field == NULL || json_is_null(field))
        return true;
    if (!json_is_string(field))
        return refuse(error, API_INVALID_PARAMETER, "%s is not a text\nhint: Put it in double quotes.", name);
    if (json_string_length(field) > 0)
        *value = json_string_value(field);
    return true;
}

bool body_ts(const json_t *body, const char *name, uint64_t *value, GError **error) {
    const json_t *field = json_object_get(body, name);
    if (field == NULL || json_is_null(field))
        return true;
    if (!json_is_integer(field) || json_integer_value(field) < 0)
        return refuse(error, API_INVALID_PARAMETER,
                      "%s is not a ts\nhint: Give a whole number, such as a changefeed's checkpoint_ts.",
                      name);
    *value = (uint64_t)json_integer_value(field);
    return true;
}

#include "sinks/parameters.h"

#include "proto/duration.h"

#include <inttypes.h>

struct Parameters {
    GHashTable *given;
    GPtrArray *known; /* Ends with NULL. */
};

Parameters *parameters_parse(const char *query, GError **error) {
    GHashTable *given = g_uri_parse_params(query == NULL ? "" : query, -1, "&", G_URI_PARAMS_NONE, NULL);
    if (given == NULL) {
        fail(error,
             "the parameters of --sink-uri cannot be read\nhint: Write them as ?name=value&name=value.");
        return NULL;
    }
    Parameters *parameters = g_new(Parameters, 1);
    *parameters = (Parameters){given, g_ptr_array_new()};
    g_ptr_array_add(parameters->known, NULL);
    return parameters;
}

void parameters_free(Parameters *parameters) {
    g_hash_table_unref(parameters->given);
    g_ptr_array_unref(parameters->known);
    g_free(parameters);
}

void parameters_translate(Parameters *parameters, const char *name, const char *old, const char *current) {
    const char *text = g_hash_table_lookup(parameters->given, name);
    if (text != NULL && g_ascii_strcasecmp(text, old) == 0)
        g_hash_table_insert(parameters->given, g_strdup(name), g_strdup(current));
}

void parameters_ignore(Parameters *parameters, const char *name) {
    if (!g_strv_contains((const char *const *)parameters->known->pdata, name))
        g_ptr_array_insert(parameters->known, (int)parameters->known->len - 1, (char *)name);
}

const char *parameters_text(Parameters *parameters, const char *name) {
    parameters_ignore(parameters, name);
    return g_hash_table_lookup(parameters->given, name);
}

bool parameters_choice(Parameters *parameters, const char *name, const char *const *choices, unsigned *value,
                       GError **error) {
    const char *text = parameters_text(parameters, name);
    if (text == NULL)
        return true;
    for (unsigned i = 0; choices[i] != NULL; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0) {
            *value = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return fail(error, "--sink-uri has %s=%s\nhint: Give one of %s.", name, text, list);
}

bool parameters_flag(Parameters *parameters, const char *name, bool *value, GError **error) {
    static const char *const choices[] = {"false", "true", NULL};
    unsigned choice = *value;
    bool is_read = parameters_choice(parameters, name, choices, &choice, error);
    *value = choice != 0;
    return is_read;
}

bool parameters_count(Parameters *parameters, const char *name, unsigned most, unsigned *value,
                      GError **error) {
    const char *text = parameters_text(parameters, name);
    guint64 number = *value;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, most, &number, NULL))
        return fail(error, "--sink-uri has %s=%s\nhint: Give a number from 1 to %u.", name, text, most);
    *value = (unsigned)number;
    return true;
}

bool parameters_duration_ms(Parameters *parameters, const char *name, uint64_t least_ms, uint64_t most_ms,
                            uint64_t *value_ms, GError **error) {
    const char *text = parameters_text(parameters, name);
    if (text == NULL || (duration_parse_ms(text, value_ms) && *value_ms >= least_ms && *value_ms <= most_ms))
        return true;
    return fail(error,
                "--sink-uri has %s=%s\nhint: Give a time with its unit, from %" PRIu64 "ms to %" PRIu64 "s.",
                name, text, least_ms, most_ms / 1000);
}

bool parameters_check_all_known(const Parameters *parameters, GError **error) {
    char **known = (char **)parameters->known->pdata;
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(parameters->given, NULL);
    for (const char **name = names; *name != NULL; name++) {
        if (g_strv_contains((const char *const *)known, *name))
            continue;
        g_autofree char *list = g_strjoinv(", ", known);
        return fail(error, "--sink-uri has the unknown parameter \"%s\"\nhint: It takes %s.", *name, list);
    }
    return true;
}

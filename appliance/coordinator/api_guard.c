#include "appliance/coordinator/api_guard.h"

static bool names_loopback(const char *host) {
    return g_regex_match_simple("^(localhost|127(\\.\\d+){3}|\\[::1\\])(:\\d+)?\\z", host,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool is_own_origin(const char *host, const char *origin, bool has_tls) {
    g_autofree char *own = g_strconcat(has_tls ? "https://" : "http://", host, NULL);
    return host != NULL && g_ascii_strcasecmp(origin, own) == 0;
}

/* A web page can make a browser call a loopback port, but not without saying where the call comes from. With
 * a token the server may go by any name. */
bool api_guard_site(const char *host, const char *origin, bool has_token, bool has_tls, GError **error) {
    if (!has_token && host != NULL && !names_loopback(host))
        return refuse(error, API_FORBIDDEN,
                      "the Host header is not this machine's\nhint: Call the API as 127.0.0.1 or localhost.");
    return origin == NULL || is_own_origin(host, origin, has_tls) ||
           refuse(error, API_FORBIDDEN,
                  "the Origin header is another site's\nhint: Call the API from outside a browser.");
}

/* Compares digests, so that the time taken tells nothing of the token. */
static bool carries_token(const char *authorization, const char *token) {
    static const char scheme[] = "Bearer ";
    if (authorization == NULL || g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    g_autofree char *offered =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, authorization + strlen(scheme), -1);
    g_autofree char *wanted = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    return g_str_equal(offered, wanted);
}

bool api_guard_token(const char *authorization, const char *token, GError **error) {
    return token[0] == '\0' || carries_token(authorization, token) ||
           refuse(error, API_UNAUTHORIZED,
                  "the token is missing or wrong\nhint: Give --token-file, or send the header "
                  "\"Authorization: Bearer TOKEN\".");
}

static bool refuse_local_user(const char *what, GError **error) {
    return refuse(
        error, API_FORBIDDEN,
        "%s, and any local user can call this port\nhint: Give --data-dir in place of --server, as root "
        "or as the service's user, or start the service with --token-file.",
        what);
}

/* Looks at all the text after the first "?", so that it does not depend on how a URI is taken apart later. */
bool api_guard_secrets(const char *uri, GError **error) {
    static const char *const names[] = {"password-file",
                                        "password-env",
                                        "ssl-cert",
                                        "ssl-key",
                                        "cert",
                                        "key",
                                        "schema-registry-cert",
                                        "schema-registry-key",
                                        "sasl-gssapi-keytab-path",
                                        "sasl-gssapi-auth-type",
                                        "gssapi"};
    g_autofree char *query = g_uri_unescape_string(uri + strcspn(uri, "?"), NULL);
    if (query == NULL)
        return refuse(error, API_INVALID_PARAMETER,
                      "a URI has a stray %% among its parameters\nhint: Write it as %%25.");
    g_autofree char *folded = g_ascii_strdown(query, -1);
    g_auto(GStrv) words = g_strsplit_set(folded, "?&=", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!g_strv_contains((const char *const *)words, names[i]))
            continue;
        g_autofree char *what = g_strconcat(names[i], " uses a secret of the service's", NULL);
        return refuse_local_user(what, error);
    }
    return true;
}

/* Every value that the parameter is given. */
static GPtrArray *parameter_values(const char *uri, const char *name) {
    GPtrArray *values = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *without_fragment = g_strndup(uri, strcspn(uri, "#"));
    const char *query = strchr(without_fragment, '?');
    GUriParamsIter parameters;
    g_uri_params_iter_init(&parameters, query == NULL ? "" : query + 1, -1, "&", G_URI_PARAMS_NONE);
    for (char *found = NULL, *value = NULL; g_uri_params_iter_next(&parameters, &found, &value, NULL);) {
        if (g_str_equal(found, name))
            g_ptr_array_add(values, g_strdup(value));
        g_free(found);
        g_free(value);
    }
    return values;
}

static bool sets_parameter(const char *uri, const char *name) {
    g_autoptr(GPtrArray) values = parameter_values(uri, name);
    return values->len > 0 && !g_ptr_array_find_with_equal_func(values, "", g_str_equal, NULL);
}

bool api_guard_storage(const char *uri, GError **error) {
    const char *scheme = g_uri_peek_scheme(uri);
    if (uri[0] == '\0' || g_strcmp0(scheme, "blackhole") == 0)
        return true;
    if (g_strcmp0(scheme, "s3") != 0)
        return refuse_local_user("a folder is written with the service's rights", error);
    return (sets_parameter(uri, "access-key") && sets_parameter(uri, "secret-access-key")) ||
           refuse_local_user("s3:// without access-key and secret-access-key uses the service's keys", error);
}

bool api_guard_sink(const char *uri, GError **error) {
    static const char *const storages[] = {"file", "local", "nfs", "s3", NULL};
    const char *scheme = g_uri_peek_scheme(uri);
    if (!api_guard_secrets(uri, error))
        return false;
    if (scheme != NULL && g_strv_contains(storages, scheme))
        return api_guard_storage(uri, error);
    g_autoptr(GPtrArray) claim_checks = parameter_values(uri, "claim-check-storage-uri");
    for (guint i = 0; i < claim_checks->len; i++) {
        if (!api_guard_storage(claim_checks->pdata[i], error))
            return false;
    }
    return true;
}

static bool is_nested_too_deeply(Slice body) {
    int depth = 0;
    bool is_in_string = false;
    for (size_t i = 0; i < body.size && depth <= API_BODY_DEPTH_MAX; i++) {
        uint8_t byte = body.data[i];
        if (byte == '"')
            is_in_string = !is_in_string;
        else if (is_in_string)
            i += byte == '\\';
        else if (byte == '[' || byte == '{')
            depth++;
        else if (byte == ']' || byte == '}')
            depth--;
    }
    return depth > API_BODY_DEPTH_MAX;
}

json_t *api_guard_read_body(Slice body, GError **error) {
    if (body.size == 0)
        return json_object();
    if (is_nested_too_deeply(body)) {
        refuse(error, API_INVALID_PARAMETER,
               "the body is nested more than %d deep\nhint: Send only the fields that the route takes.",
               API_BODY_DEPTH_MAX);
        return NULL;
    }
    json_error_t cause;
    json_t *json = json_loadb((const char *)body.data, body.size, JSON_REJECT_DUPLICATES, &cause);
    if (json_is_object(json))
        return json;
    if (json != NULL) {
        json_decref(json);
        refuse(error, API_INVALID_PARAMETER, "the body is a list\nhint: Send a JSON object.");
        return NULL;
    }
    char *quotation = strstr(cause.text, " near "); /* It may be part of a password. */
    if (quotation != NULL)
        *quotation = '\0';
    refuse(error, API_INVALID_PARAMETER,
           "the body cannot be read at line %d, column %d: %s\nhint: Send a JSON object.", cause.line,
           cause.column, cause.text);
    return NULL;
}

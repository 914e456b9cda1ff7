#include "sinks/objects/s3_address.h"

#include <string.h>

enum {
    TIMEOUT_DEFAULT_MS = 30000,
    TIMEOUT_LEAST_MS = 1000,
    TIMEOUT_MOST_MS = 600000,
};

static void address_clear(void *data) {
    S3Address *address = data;
    g_free(address->bucket_url);
    g_free(address->prefix);
    g_free(address->region);
    g_free(address->access_key);
    g_free(address->secret_key);
    g_free(address->session_token);
    g_free(address->ca_file);
    g_ptr_array_unref(address->put_headers);
}

S3Address *s3_address_ref(S3Address *address) {
    return g_atomic_rc_box_acquire(address);
}

void s3_address_unref(S3Address *address) {
    g_atomic_rc_box_release_full(address, address_clear);
}

static bool is_given(const char *text) {
    return text != NULL && *text != '\0';
}

static const char *first_given(const char *first, const char *second) {
    if (is_given(first))
        return first;
    return is_given(second) ? second : NULL;
}

static bool is_name(const char *text) {
    return *text != '\0' && text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")] == '\0';
}

/* The value is not shown, since it may be a secret. */
static bool check_header_value(const char *value, const char *name, const char *setting, GError **error) {
    for (const char *next = value; next != NULL && *next != '\0'; next++) {
        if (!g_ascii_isgraph(*next))
            return fail(error,
                        "the %s for %s holds a space or a special character\nhint: Give it exactly as it "
                        "was issued.",
                        name, setting);
    }
    return true;
}

/* A key and its token belong together, so all come from one place. */
static bool read_credential(S3Address *address, const char *setting, Parameters *parameters, GError **error) {
    const char *access_key = parameters_text(parameters, "access-key");
    const char *secret_key = parameters_text(parameters, "secret-access-key");
    const char *token = parameters_text(parameters, "session-token");
    if (is_given(access_key) != is_given(secret_key) || (is_given(token) && !is_given(access_key)))
        return fail(error,
                    "%s has only a part of a credential\nhint: Give both access-key and "
                    "secret-access-key, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead.",
                    setting);
    if (!is_given(access_key)) {
        access_key = g_getenv("AWS_ACCESS_KEY_ID");
        secret_key = g_getenv("AWS_SECRET_ACCESS_KEY");
        token = g_getenv("AWS_SESSION_TOKEN");
    }
    address->access_key = g_strdup(first_given(access_key, NULL));
    address->secret_key = g_strdup(first_given(secret_key, NULL));
    address->session_token = g_strdup(first_given(token, NULL));
    return check_header_value(access_key, "access key", setting, error) &&
           check_header_value(token, "session token", setting, error);
}

static bool read_region(S3Address *address, const char *setting, Parameters *parameters, GError **error) {
    const char *region = first_given(parameters_text(parameters, "region"),
                                     first_given(g_getenv("AWS_REGION"), g_getenv("AWS_DEFAULT_REGION")));
    address->region = g_strdup(region != NULL ? region : "us-east-1");
    return is_name(address->region) ||
           fail(error, "the region for %s is no region's name\nhint: Give one such as eu-central-1.",
                setting);
}

static GUri *parse_endpoint(const char *endpoint, const char *setting, GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(endpoint, G_URI_FLAGS_ENCODED, NULL);
    if (uri != NULL && g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)) &&
        is_given(g_uri_get_host(uri)) && g_uri_get_userinfo(uri) == NULL && g_uri_get_query(uri) == NULL &&
        strspn(g_uri_get_path(uri), "/") == strlen(g_uri_get_path(uri)))
        return g_steal_pointer(&uri);
    fail(error, "the endpoint for %s cannot be used\nhint: Give only https://host:port or http://host:port.",
         setting);
    return NULL;
}

static bool read_endpoint(S3Address *address, const char *bucket, const char *setting, Parameters *parameters,
                          GError **error) {
    const char *given =
        first_given(parameters_text(parameters, "endpoint"),
                    first_given(g_getenv("AWS_ENDPOINT_URL_S3"), g_getenv("AWS_ENDPOINT_URL")));
    g_autofree char *amazon = g_strdup_printf("https://s3.%s.amazonaws.com%s", address->region,
                                              g_str_has_prefix(address->region, "cn-") ? ".cn" : "");
    g_autoptr(GUri) endpoint = parse_endpoint(given != NULL ? given : amazon, setting, error);
    /* Amazon's certificate does not cover a host name with more dots. */
    bool is_path_style = given != NULL || strchr(bucket, '.') != NULL;
    if (endpoint == NULL || !parameters_flag(parameters, "force-path-style", &is_path_style, error))
        return false;
    is_path_style |= g_hostname_is_ip_address(g_uri_get_host(endpoint));
    g_autofree char *host = is_path_style ? g_strdup(g_uri_get_host(endpoint))
                                          : g_strconcat(bucket, ".", g_uri_get_host(endpoint), NULL);
    g_autofree char *path = is_path_style ? g_strconcat("/", bucket, NULL) : g_strdup("");
    address->bucket_url = g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(endpoint), NULL, host,
                                     g_uri_get_port(endpoint), path, NULL, NULL);
    return true;
}

static bool read_put_headers(S3Address *address, const char *setting, Parameters *parameters,
                             GError **error) {
    static const struct {
        const char *parameter;
        const char *header;
    } options[] = {
        {"storage-class", "x-amz-storage-class"},
        {"acl", "x-amz-acl"},
        {"sse", "x-amz-server-side-encryption"},
        {"sse-kms-key-id", "x-amz-server-side-encryption-aws-kms-key-id"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        const char *value = parameters_text(parameters, options[i].parameter);
        if (!check_header_value(value, options[i].parameter, setting, error))
            return false;
        if (is_given(value))
            g_ptr_array_add(address->put_headers, g_strdup_printf("%s: %s", options[i].header, value));
    }
    return true;
}

/* Clients and servers resolve "." and ".." in different ways. */
static bool has_plain_parts(const char *place) {
    g_auto(GStrv) parts = g_strsplit(place, "/", -1);
    for (char **part = parts; *part != NULL; part++) {
        if (g_strv_contains((const char *[]){"", ".", "..", NULL}, *part))
            return false;
    }
    return true;
}

S3Address *s3_address_read(const char *place, const char *setting, Parameters *parameters, GError **error) {
    g_autofree char *bucket = g_strndup(place, strcspn(place, "/"));
    if (!is_name(bucket) || !has_plain_parts(place)) {
        fail(error,
             "%s names no bucket, or has a prefix with \"//\" or \"..\"\nhint: Give s3://bucket/prefix.",
             setting);
        return NULL;
    }
    g_autoptr(S3Address) address = g_atomic_rc_box_new0(S3Address);
    const char *rest = place + strlen(bucket);
    address->prefix = *rest == '\0' ? g_strdup("") : g_strconcat(rest + 1, "/", NULL);
    address->put_headers = g_ptr_array_new_with_free_func(g_free);
    address->ca_file = g_strdup(first_given(parameters_text(parameters, "ca"), g_getenv("AWS_CA_BUNDLE")));
    address->timeout_ms = TIMEOUT_DEFAULT_MS;
    parameters_text(parameters, "provider"); /* TiCDC's; the endpoint says all that is needed. */
    if (!read_credential(address, setting, parameters, error) ||
        !read_region(address, setting, parameters, error) ||
        !read_endpoint(address, bucket, setting, parameters, error) ||
        !read_put_headers(address, setting, parameters, error) ||
        !parameters_duration_ms(parameters, "timeout", TIMEOUT_LEAST_MS, TIMEOUT_MOST_MS,
                                &address->timeout_ms, error))
        return NULL;
    return g_steal_pointer(&address);
}

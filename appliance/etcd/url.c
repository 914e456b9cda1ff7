#include "appliance/etcd/url.h"

enum {
    DEFAULT_PORT = 2379
};

static bool names_only_a_server(GUri *uri) {
    const char *host = g_uri_get_host(uri);
    const char *path = g_uri_get_path(uri);
    return host != NULL && g_regex_match_simple("^[\\w.:-]+\\z", host, G_REGEX_RAW, 0) &&
           g_uri_get_port(uri) != 0 && (path[0] == '\0' || g_str_equal(path, "/")) &&
           g_uri_get_query(uri) == NULL && g_uri_get_fragment(uri) == NULL;
}

bool etcd_url_parse(const char *text, EtcdUrl *url, GError **error) {
    if (strchr(text, '@') != NULL) /* Not quoted, since it may hold a password. */
        return fail(error, "a URL of --etcd names an account\nhint: Leave it out. etcd takes the user's name "
                           "from the certificate of --etcd-cert.");
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    const char *scheme = uri == NULL ? "" : g_uri_get_scheme(uri);
    url->uses_tls = g_str_equal(scheme, "https");
    if ((!url->uses_tls && !g_str_equal(scheme, "http")) || !names_only_a_server(uri))
        return fail(error,
                    "--etcd cannot have the URL \"%s\"\nhint: Write it as "
                    "https://etcd1:2379,https://etcd2:2379, or as http://127.0.0.1:2379.",
                    text);
    int port = g_uri_get_port(uri) < 0 ? DEFAULT_PORT : g_uri_get_port(uri);
    url->host = g_strdup(g_uri_get_host(uri));
    url->endpoint = g_strdup_printf(strchr(url->host, ':') == NULL ? "%s:%d" : "[%s]:%d", url->host, port);
    return true;
}

void etcd_url_clear(EtcdUrl *url) {
    g_clear_pointer(&url->host, g_free);
    g_clear_pointer(&url->endpoint, g_free);
}

#include "appliance/sources/tikv_address.h"

#include "proto/duration.h"
#include "proto/tso.h"

#define FORM_HINT "hint: Write it as tidb://pd1:2379,pd2:2379, with the addresses of PD and not of TiDB."

enum {
    PD_PORT = 2379,
    GC_TTL_S = 24 * 60 * 60,
    GC_TTL_MIN_S = 10,
};

void tikv_address_free(TikvAddress *address) {
    g_strfreev(address->endpoints);
    g_free(address->label);
    g_free(address->ssl_ca);
    g_free(address->ssl_cert);
    g_free(address->ssl_key);
    g_free(address);
}

/* NULL unless the text is HOST or HOST:PORT. */
static char *endpoint_of(const char *text) {
    g_autofree char *uri = g_strconcat(TIDB_SCHEME, text, NULL);
    g_autofree char *host = NULL;
    int port = 0;
    if (strpbrk(text, "/#% ") != NULL ||
        !g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || host[0] == '\0' || port == 0)
        return NULL;
    g_autofree char *lower = g_ascii_strdown(host, -1);
    port = port < 0 ? PD_PORT : port;
    return strchr(host, ':') != NULL ? g_strdup_printf("[%s]:%d", lower, port)
                                     : g_strdup_printf("%s:%d", lower, port);
}

/* No message quotes the URI: a mistaken one may hold a password. */
static bool read_endpoints(TikvAddress *address, char *list, GError **error) {
    if (g_str_has_suffix(list, "/"))
        list[strlen(list) - 1] = '\0';
    address->endpoints = g_strsplit(list, ",", -1);
    if (address->endpoints[0] == NULL)
        return fail(error, "the source's URI names no host\n" FORM_HINT);
    for (char **next = address->endpoints; *next != NULL; next++) {
        char *endpoint = endpoint_of(*next);
        if (endpoint == NULL)
            return fail(error, "the source's URI has an address that is not HOST:PORT\n" FORM_HINT);
        g_free(*next);
        *next = endpoint;
    }
    address->label = g_strjoinv(",", address->endpoints);
    return true;
}

static bool read_path(char **path, const char *name, const char *value, GError **error) {
    if (value[0] == '\0')
        return fail(error, "the source's %s is empty\nhint: Give the path of a PEM file.", name);
    g_free(*path);
    *path = g_strdup(value);
    return true;
}

static bool read_gc_ttl(TikvAddress *address, const char *value, GError **error) {
    uint64_t ttl_ms = 0;
    if (!duration_parse_ms(value, &ttl_ms) || ttl_ms / 1000 < GC_TTL_MIN_S)
        return fail(error, "the source's gc-ttl is not a time of at least %d s\nhint: Write it as in 24h.",
                    GC_TTL_MIN_S);
    address->gc_ttl_s = (int64_t)(ttl_ms / 1000);
    return true;
}

static bool read_parameter(TikvAddress *address, const char *name, const char *value, GError **error) {
    if (g_str_equal(name, "ssl-ca"))
        return read_path(&address->ssl_ca, name, value, error);
    if (g_str_equal(name, "ssl-cert"))
        return read_path(&address->ssl_cert, name, value, error);
    if (g_str_equal(name, "ssl-key"))
        return read_path(&address->ssl_key, name, value, error);
    if (g_str_equal(name, "gc-ttl"))
        return read_gc_ttl(address, value, error);
    if (!g_str_equal(name, "resolve-locks"))
        return fail(error,
                    "a tidb:// source has no parameter \"%s\"\n"
                    "hint: It has ssl-ca, ssl-cert, ssl-key, gc-ttl and resolve-locks.",
                    name);
    address->resolves_locks = g_str_equal(value, "true");
    return address->resolves_locks || g_str_equal(value, "false") ||
           fail(error, "the source's resolve-locks is neither true nor false\nhint: Give one of them.");
}

static bool read_query(TikvAddress *address, const char *query, GError **error) {
    g_autoptr(GHashTable) parameters = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    if (parameters == NULL)
        return fail(error,
                    "the source's parameters cannot be read\nhint: Write them as ?name=value&name=value.");
    GHashTableIter next;
    void *name = NULL;
    void *value = NULL;
    g_hash_table_iter_init(&next, parameters);
    while (g_hash_table_iter_next(&next, &name, &value)) {
        if (!read_parameter(address, name, value, error))
            return false;
    }
    if ((address->ssl_cert == NULL) != (address->ssl_key == NULL) ||
        (address->ssl_cert != NULL && address->ssl_ca == NULL))
        return fail(error, "the source's TLS settings are not complete\n"
                           "hint: Give ssl-ca, and with it either both or none of ssl-cert and ssl-key.");
    return true;
}

TikvAddress *tikv_address_parse(const char *uri, GError **error) {
    if (!source_is_tidb(uri)) {
        fail(error, "the source is not a TiDB cluster\n" FORM_HINT);
        return NULL;
    }
    const char *rest = uri + strlen(TIDB_SCHEME);
    g_autofree char *list = g_strndup(rest, strcspn(rest, "?"));
    const char *query = strchr(rest, '?');
    if (strchr(list, '@') != NULL) {
        fail(error, "a tidb:// source takes no user or password\n" FORM_HINT);
        return NULL;
    }
    g_autoptr(TikvAddress) address = g_new0(TikvAddress, 1);
    address->gc_ttl_s = GC_TTL_S;
    if (!read_endpoints(address, list, error) || !read_query(address, query == NULL ? "" : query + 1, error))
        return NULL;
    return g_steal_pointer(&address);
}

bool tikv_validate(const char *uri, const char *start_at, GError **error) {
    g_autoptr(TikvAddress) address = tikv_address_parse(uri, error);
    uint64_t ts = 0;
    return address != NULL &&
           (start_at[0] == '\0' || tso_parse(start_at, &ts) ||
            fail(error,
                 "the start position \"%s\" is not a TSO\n"
                 "hint: Give --start-ts a number such as the Position that SHOW MASTER STATUS has in TiDB.",
                 start_at));
}

char *tikv_route(const char *uri) {
    g_autoptr(TikvAddress) address = tikv_address_parse(uri, NULL);
    if (address == NULL)
        return NULL;
    return g_strdup_printf(TIDB_SCHEME "%s %d %s", address->label, address->resolves_locks,
                           address->ssl_ca == NULL ? "" : address->ssl_ca);
}

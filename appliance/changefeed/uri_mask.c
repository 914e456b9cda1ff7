#include "appliance/changefeed/uri_mask.h"

#define TLS_SCHEME_END "+ssl://"

static const char *const secret_parameters[] = {"sasl-password",
                                                "sasl-gssapi-password",
                                                "sasl-oauth-client-secret",
                                                "access-key",
                                                "secret-access-key",
                                                "session-token",
                                                NULL};
static const char *const uri_parameters[] = {"schema-registry", "claim-check-storage-uri",
                                             "sasl-oauth-token-url", NULL};
/* They say where a secret goes, as the host does. */
static const char *const server_parameters[] = {"endpoint", "sasl-oauth-token-url", NULL};

/* As offsets: scheme://user:[password_start]password[password_end]@host:port/... */
typedef struct {
    int password_start;
    int password_end;
} Parts;

/* These have no password before their host, so an @ further on belongs to a parameter. */
static bool lacks_accounts(const char *uri) {
    return g_regex_match_simple("^(kafka(\\+ssl)?|s3|file|stdout)://", uri, G_REGEX_CASELESS | G_REGEX_RAW,
                                0);
}

static bool find_password(const char *uri, Parts *parts) {
    const char *scheme_end = strstr(uri, "://");
    if (scheme_end == NULL)
        return false;
    const char *user = scheme_end + strlen("://");
    const char *at = memrchr(user, '@', strcspn(user, "?"));
    if (at == NULL && !lacks_accounts(uri)) /* The password may have a ? that is not escaped. */
        at = strrchr(user, '@');
    const char *colon = at == NULL ? NULL : memchr(user, ':', (size_t)(at - user));
    if (colon == NULL)
        return false;
    *parts = (Parts){(int)(colon + 1 - uri), (int)(at - uri)};
    return true;
}

static char *mask_password(const char *uri) {
    Parts parts;
    if (!find_password(uri, &parts))
        return g_strdup(uri);
    return g_strdup_printf("%.*s" SECRET_MASK "%s", parts.password_start, uri, uri + parts.password_end);
}

/* "scheme://user:xxxxx@host:port", without any "+ssl". Under another scheme, or after anything but a scheme,
 * the password could pass for a parameter and be quoted in a message. */
static char *masked_account(const char *uri) {
    g_autofree char *masked = mask_password(uri);
    const char *scheme_end = strstr(masked, "://");
    if (scheme_end == NULL)
        return g_steal_pointer(&masked);
    const char *user = scheme_end + strlen("://");
    g_autofree char *scheme = g_strndup(masked, (gsize)(user - masked));
    if (g_str_has_suffix(scheme, TLS_SCHEME_END))
        g_strlcpy(scheme + strlen(scheme) - strlen(TLS_SCHEME_END), "://", sizeof "://");
    return g_strdup_printf("%s%.*s", scheme, (int)strcspn(user, "/?#"), user);
}

static char *unmask_password(const char *name, const char *uri, const char *earlier, GError **error) {
    Parts parts;
    g_autofree char *masked = mask_password(uri);
    if (!find_password(uri, &parts) || !g_str_equal(masked, uri))
        return g_strdup(uri);
    Parts earlier_parts;
    if (find_password(earlier, &earlier_parts)) {
        g_autofree char *account = masked_account(uri);
        g_autofree char *earlier_account = masked_account(earlier);
        if (g_str_equal(account, earlier_account))
            return g_strdup_printf("%.*s%.*s%s", parts.password_start, uri,
                                   earlier_parts.password_end - earlier_parts.password_start,
                                   earlier + earlier_parts.password_start, uri + parts.password_end);
    }
    fail(error,
         "%s has the masked password " SECRET_MASK
         ", but names another account or server than before\nhint: Give "
         "the real password.",
         name);
    return NULL;
}

/* Each "name=value" as it is written. */
static char **split_query(const char *uri) {
    const char *query = strchr(uri, '?');
    return g_strsplit(query == NULL ? "" : query + 1, "&", -1);
}

static char *with_query(const char *uri, char **pairs) {
    g_autofree char *query = g_strjoinv("&", pairs);
    const char *start = strchr(uri, '?');
    return start == NULL ? g_strdup(uri) : g_strdup_printf("%.*s?%s", (int)(start - uri), uri, query);
}

static bool is_among(const char *pair, const char *const *names) {
    const char *equals = strchr(pair, '=');
    g_autofree char *written = equals == NULL ? NULL : g_uri_unescape_segment(pair, equals, NULL);
    g_autofree char *name = written == NULL ? NULL : g_strdelimit(g_ascii_strdown(written, -1), "_", '-');
    return name != NULL && g_strv_contains(names, name);
}

static char *with_value(const char *pair, const char *value) {
    return g_strdup_printf("%.*s=%s", (int)strcspn(pair, "="), pair, value);
}

static char *mask_secret_pair(const char *pair) {
    return is_among(pair, secret_parameters) ? with_value(pair, SECRET_MASK) : g_strdup(pair);
}

static char *mask_with(const char *uri, char *(*mask_one)(const char *pair)) {
    g_autofree char *masked = mask_password(uri);
    g_auto(GStrv) pairs = split_query(masked);
    for (char **pair = pairs; *pair != NULL; pair++) {
        g_autofree char *plain = *pair;
        *pair = mask_one(plain);
    }
    return with_query(masked, pairs);
}

static char *mask_pair(const char *pair) {
    if (!is_among(pair, uri_parameters))
        return mask_secret_pair(pair);
    g_autofree char *inner = g_uri_unescape_string(strchr(pair, '=') + 1, NULL);
    if (inner == NULL)
        return with_value(pair, SECRET_MASK);
    g_autofree char *masked = mask_with(inner, mask_secret_pair);
    g_autofree char *escaped = g_uri_escape_string(masked, ":/@", false);
    return g_str_equal(masked, inner) ? g_strdup(pair) : with_value(pair, escaped);
}

char *uri_mask(const char *uri) {
    return mask_with(uri, mask_pair);
}

static char *servers_of(const char *uri) {
    g_autofree char *account = masked_account(uri);
    g_autofree char *masked = uri_mask(uri);
    g_auto(GStrv) pairs = split_query(masked);
    GString *servers = g_string_new(account);
    for (char **pair = pairs; *pair != NULL; pair++) {
        if (is_among(*pair, server_parameters))
            g_string_append_printf(servers, "&%s", *pair);
    }
    return g_string_free(servers, false);
}

static bool is_masked_secret(const char *pair) {
    return is_among(pair, secret_parameters) && g_str_has_suffix(pair, "=" SECRET_MASK);
}

bool uri_diverts_secret(const char *uri, const char *earlier) {
    g_autofree char *servers = servers_of(uri);
    g_autofree char *earlier_servers = servers_of(earlier);
    g_auto(GStrv) pairs = split_query(uri);
    bool has_mask = false;
    for (char **pair = pairs; *pair != NULL; pair++)
        has_mask |= is_masked_secret(*pair);
    return has_mask && !g_str_equal(servers, earlier_servers);
}

/* The pair of `earlier` that looks like this one once it is masked, or NULL. */
static char *find_unmasked(const char *masked, const char *earlier) {
    g_auto(GStrv) pairs = split_query(earlier);
    for (char **pair = pairs; *pair != NULL; pair++) {
        g_autofree char *candidate = mask_pair(*pair);
        if (g_str_equal(candidate, masked))
            return g_strdup(*pair);
    }
    return NULL;
}

char *uri_unmask(const char *name, const char *uri, const char *earlier, GError **error) {
    g_autofree char *with_password = unmask_password(name, uri, earlier, error);
    if (with_password == NULL)
        return NULL;
    bool diverts = uri_diverts_secret(uri, earlier);
    g_auto(GStrv) pairs = split_query(with_password);
    for (char **pair = pairs; *pair != NULL; pair++) {
        if (!is_masked_secret(*pair) &&
            !(is_among(*pair, uri_parameters) && strstr(*pair, SECRET_MASK) != NULL))
            continue;
        char *real = diverts ? NULL : find_unmasked(*pair, earlier);
        if (real == NULL) {
            fail(error,
                 "%s has the mask " SECRET_MASK
                 " in %.*s, but had no such secret for the same server before\n"
                 "hint: Give the real secret.",
                 name, (int)strcspn(*pair, "="), *pair);
            return NULL;
        }
        g_free(*pair);
        *pair = real;
    }
    return with_query(with_password, pairs);
}

#include "appliance/changefeed/uri_mask.h"

#define MASK "xxxxx"
#define TLS_SCHEME_END "+ssl://"

/* As offsets: scheme://user:[password_start]password[password_end]@host:port/... */
typedef struct {
    int password_start;
    int password_end;
} Parts;

static bool find_password(const char *uri, Parts *parts) {
    const char *scheme_end = strstr(uri, "://");
    if (scheme_end == NULL)
        return false;
    const char *user = scheme_end + strlen("://");
    const char *at = memrchr(user, '@', strcspn(user, "?"));
    if (at == NULL) /* The password may have a ? that is not escaped. */
        at = strrchr(user, '@');
    const char *colon = at == NULL ? NULL : memchr(user, ':', (size_t)(at - user));
    if (colon == NULL)
        return false;
    *parts = (Parts){(int)(colon + 1 - uri), (int)(at - uri)};
    return true;
}

char *uri_mask(const char *uri) {
    Parts parts;
    if (!find_password(uri, &parts))
        return g_strdup(uri);
    return g_strdup_printf("%.*s" MASK "%s", parts.password_start, uri, uri + parts.password_end);
}

/* "scheme://user:xxxxx@host:port", without any "+ssl". Under another scheme, or after anything but a scheme,
 * the password could pass for a parameter and be quoted in a message. */
static char *masked_account(const char *uri) {
    g_autofree char *masked = uri_mask(uri);
    const char *user = strstr(masked, "://") + strlen("://");
    g_autofree char *scheme = g_strndup(masked, (gsize)(user - masked));
    if (g_str_has_suffix(scheme, TLS_SCHEME_END))
        g_strlcpy(scheme + strlen(scheme) - strlen(TLS_SCHEME_END), "://", sizeof "://");
    return g_strdup_printf("%s%.*s", scheme, (int)strcspn(user, "/?#"), user);
}

char *uri_unmask(const char *name, const char *uri, const char *earlier, GError **error) {
    Parts parts;
    g_autofree char *masked = uri_mask(uri);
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
         "%s has the masked password " MASK ", but names another account or server than before\nhint: Give "
         "the real password.",
         name);
    return NULL;
}

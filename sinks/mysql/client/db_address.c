#include "sinks/mysql/client/db_address.h"

#define URI_HINT                                                                                             \
    "hint: Write it as mysql://user:password@host:3306/, with %%XX for any of @ : / ? # %% in the password."

enum {
    DEFAULT_PORT = 3306
};

static const char *const common_parameters[] = {"password-file", "password-env", "ssl-mode", "ssl-ca",
                                                "ssl-cert",      "ssl-key",      NULL};

static void clear_address(void *data) {
    DbAddress *address = data;
    g_free(address->label);
    g_free(address->host);
    g_free(address->user);
    g_free(address->password);
    g_clear_pointer(&address->parameters, g_hash_table_unref);
}

const DbAddress *db_address_ref(const DbAddress *address) {
    return g_atomic_rc_box_acquire((void *)address);
}

void db_address_unref(const DbAddress *address) {
    g_atomic_rc_box_release_full((void *)address, clear_address);
}

const char *db_address_text(const DbAddress *address, const char *name) {
    return g_hash_table_lookup(address->parameters, name);
}

bool db_address_number(const DbAddress *address, const char *name, unsigned max, unsigned *value,
                       GError **error) {
    const char *text = db_address_text(address, name);
    guint64 number = *value;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, max, &number, NULL))
        return fail(error, "%s has %s=%s\nhint: Give a whole number from 1 to %u.", address->flag, name, text,
                    max);
    *value = (unsigned)number;
    return true;
}

bool db_address_choice(const DbAddress *address, const char *name, const char *const *choices,
                       unsigned *value, GError **error) {
    const char *text = db_address_text(address, name);
    if (text == NULL)
        return true;
    for (unsigned i = 0; choices[i] != NULL; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0) {
            *value = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return fail(error, "%s has %s=%s\nhint: Give one of %s.", address->flag, name, text, list);
}

static bool read_parameters(DbAddress *address, const char *query, const char *const *own, GError **error) {
    address->parameters = g_uri_parse_params(query == NULL ? "" : query, -1, "&", G_URI_PARAMS_NONE, NULL);
    if (address->parameters == NULL)
        return fail(error, "the parameters of %s cannot be read\nhint: Write them as ?name=value&name=value.",
                    address->flag);
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(address->parameters, NULL);
    for (const char **name = names; *name != NULL; name++) {
        if (g_strv_contains(common_parameters, *name) || g_strv_contains(own, *name))
            continue;
        g_autofree char *own_list = g_strjoinv(", ", (char **)own);
        g_autofree char *common_list = g_strjoinv(", ", (char **)common_parameters);
        return fail(error, "%s has the unknown parameter \"%s\"\nhint: It takes %s%s%s.", address->flag,
                    *name, own_list, own[0] == NULL ? "" : ", ", common_list);
    }
    return true;
}

static bool read_password(DbAddress *address, const char *inline_password, GError **error) {
    const char *file = db_address_text(address, "password-file");
    const char *variable = db_address_text(address, "password-env");
    if ((inline_password != NULL) + (file != NULL) + (variable != NULL) > 1)
        return fail(
            error,
            "%s gives more than one password\nhint: Keep one of :password@, password-file and password-env.",
            address->flag);
    if (variable != NULL && g_getenv(variable) == NULL)
        return fail(error,
                    "%s has password-env=%s, which is not set\nhint: Export that variable to ringfeed.",
                    address->flag, variable);
    if (file == NULL) {
        address->password = g_strdup(variable != NULL ? g_getenv(variable) : inline_password);
        return true;
    }
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(file, &address->password, NULL, &cause))
        return fail(error,
                    "could not read the password-file of %s: %s\nhint: Give a file that this user may read.",
                    address->flag, cause->message);
    address->password[strcspn(address->password, "\r\n")] = '\0';
    return true;
}

static bool read_tls_mode(DbAddress *address, bool scheme_asks, GError **error) {
    static const char *const modes[] = {"disabled", "required", "verify-identity", NULL};
    bool has_files =
        db_address_text(address, "ssl-ca") != NULL || db_address_text(address, "ssl-cert") != NULL;
    unsigned mode = scheme_asks || has_files ? TLS_VERIFY_IDENTITY : TLS_DISABLED;
    if (!db_address_choice(address, "ssl-mode", modes, &mode, error))
        return false;
    address->tls = mode;
    return true;
}

/* An @ or / in a password that is not escaped puts the rest of it there. */
static bool has_at(const char *part) {
    return part != NULL && strchr(part, '@') != NULL;
}

static bool check_shape(const char *flag, GUri *uri, GError **error) {
    /* GLib's own message would quote the URI, password and all. */
    bool has_stray_at = uri != NULL && (has_at(g_uri_get_host(uri)) || has_at(g_uri_get_path(uri)));
    if (uri == NULL || g_uri_get_fragment(uri) != NULL || has_stray_at)
        return fail(error, "%s is not a valid URI\n" URI_HINT, flag);
    if (!g_str_equal(g_uri_get_scheme(uri), "mysql") && !g_str_equal(g_uri_get_scheme(uri), "mysql+ssl"))
        return fail(error, "%s does not start with mysql://\n" URI_HINT, flag);
    if (g_uri_get_host(uri) == NULL || g_uri_get_host(uri)[0] == '\0' || g_uri_get_user(uri) == NULL ||
        g_uri_get_port(uri) == 0)
        return fail(error, "%s lacks a user, a host or a valid port\n" URI_HINT, flag);
    if (strlen(g_uri_get_path(uri)) > 1)
        return fail(error, "%s names a database, but ringfeed replicates the whole server\n" URI_HINT, flag);
    return true;
}

DbAddress *db_address_parse(const char *text, DbSide side, const char *const *own_parameters,
                            GError **error) {
    const char *flag = side == DB_SOURCE ? "--source" : "--sink-uri";
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_QUERY, NULL);
    if (!check_shape(flag, uri, error))
        return NULL;
    g_autoptr(DbAddress) address = g_atomic_rc_box_new0(DbAddress);
    address->flag = flag;
    address->host = g_strdup(g_uri_get_host(uri));
    address->port = g_uri_get_port(uri) < 0 ? DEFAULT_PORT : (uint16_t)g_uri_get_port(uri);
    address->user = g_strdup(g_uri_get_user(uri));
    address->label = g_strdup_printf("the %s %s:%u", side == DB_SOURCE ? "source" : "target", address->host,
                                     address->port);
    if (!read_parameters(address, g_uri_get_query(uri), own_parameters, error) ||
        !read_password(address, g_uri_get_password(uri), error) ||
        !read_tls_mode(address, g_str_has_suffix(g_uri_get_scheme(uri), "+ssl"), error))
        return NULL;
    return g_steal_pointer(&address);
}

#include "appliance/config/task_server.h"

#include <inttypes.h>
#include <string.h>

enum {
    USUAL_PORT = 3306,
    CIPHER_BLOCK_BYTES = 16,
};

/* `dmctl encrypt` writes one cipher block, an "@" and the ciphertext, in Base64. */
static bool is_encrypted(const char *password) {
    if (strlen(password) % 4 != 0 || !g_regex_match_simple("\\A[A-Za-z0-9+/]+={0,2}\\z", password, 0, 0))
        return false;
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(password, &size);
    return size > CIPHER_BLOCK_BYTES && bytes[CIPHER_BLOCK_BYTES] == '@';
}

static bool check_password(const TaskFile *file, const Node *server, GError **error) {
    const char *password = task_text(server, "password");
    int count = (password[0] != '\0') + (task_text(server, "password-file")[0] != '\0') +
                (task_text(server, "password-env")[0] != '\0');
    if (count > 1)
        return tree_fail(&file->source, server->line, error,
                         "%s has more than one of password, password-file and password-env\nhint: Keep one.",
                         server->key);
    return !is_encrypted(password) ||
           tree_fail(
               &file->source, task_child(server, "password")->line, error,
               "%s.password is encrypted with DM's secret key, which ringfeed does not have\n"
               "hint: Write it in plain, or put `password-file: PATH` or `password-env: VARIABLE` in its "
               "place.",
               server->key);
}

static bool add_host(GString *uri, const TaskFile *file, const Node *server, GError **error) {
    const Node *host = task_child(server, "host");
    bool is_bare_ipv6 = strchr(host->text, ':') != NULL && g_hostname_is_ip_address(host->text);
    if (!is_bare_ipv6 && !g_regex_match_simple("\\A([\\w.-]+|\\[[[:xdigit:]:.]+\\])\\z", host->text, 0, 0))
        return tree_fail(&file->source, host->line, error,
                         "%s.host is not a host's name or address\nhint: Give the port under `port`.",
                         server->key);
    g_string_append_printf(uri, "@%s%s%s:%" PRIu64 "/", is_bare_ipv6 ? "[" : "", host->text,
                           is_bare_ipv6 ? "]" : "", task_number(server, "port", USUAL_PORT));
    return true;
}

static void add_parameter(GString *uri, const char *name, const char *value) {
    if (value[0] == '\0')
        return;
    g_string_append_printf(uri, "%c%s=", strchr(uri->str, '?') == NULL ? '?' : '&', name);
    g_string_append_uri_escaped(uri, value, "/", false);
}

/* The appliance may run in another folder than the command that reads the task. */
static void add_path(GString *uri, const Node *section, const char *key) {
    const char *path = task_text(section, key);
    g_autofree char *absolute = path[0] == '\0' ? g_strdup("") : g_canonicalize_filename(path, NULL);
    add_parameter(uri, key, absolute);
}

char *task_server_uri(const TaskFile *file, const Node *server, GError **error) {
    g_autoptr(GString) uri = g_string_new("mysql://");
    const char *password = task_text(server, "password");
    g_string_append_uri_escaped(uri, task_text(server, "user"), NULL, false);
    g_string_append(uri, password[0] == '\0' ? "" : ":");
    g_string_append_uri_escaped(uri, password, NULL, false);
    if (!check_password(file, server, error) || !add_host(uri, file, server, error))
        return NULL;
    add_path(uri, server, "password-file");
    add_parameter(uri, "password-env", task_text(server, "password-env"));
    const Node *security = task_child(server, "security");
    add_path(uri, security, "ssl-ca");
    add_path(uri, security, "ssl-cert");
    add_path(uri, security, "ssl-key");
    return g_strdup(uri->str);
}

#include "appliance/cli/api_flags.h"

#include "appliance/cli/options.h"
#include "appliance/supervisor/listener.h"

enum {
    TOKEN_BYTES_MIN = 16,
    TOKEN_BYTES_MAX = 1024,
};

static struct {
    char *token_file;
    char *certificate;
    char *key;
} flags;

const GOptionEntry *api_flags_entries(void) {
    static const GOptionEntry entries[] = {
        OPTION_TEXT("token-file", flags.token_file, "Callers of --addr must send the token in this file",
                    "FILE"),
        OPTION_TEXT("cert", flags.certificate, "Serve --addr over TLS, with this PEM certificate", "FILE"),
        OPTION_TEXT("key", flags.key, "The certificate's private key", "FILE"),
        {0},
    };
    return entries;
}

static bool read_file(const char *flag, const char *path, char **text, GError **error) {
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, text, NULL, &cause))
        return fail(error, "could not read %s: %s\nhint: Give a file that this user may read.", flag,
                    cause->message);
    return (*text)[0] != '\0' || fail(error, "%s names the empty file %s\nhint: Give another.", flag, path);
}

char *api_flags_read_token(const char *path, GError **error) {
    g_autofree char *token = NULL;
    if (!read_file("--token-file", path, &token, error))
        return NULL;
    token[strcspn(token, "\r\n")] = '\0';
    size_t size = strlen(g_strstrip(token));
    if (size >= TOKEN_BYTES_MIN && size <= TOKEN_BYTES_MAX &&
        g_regex_match_simple("^[!-~]+\\z", token, G_REGEX_RAW, 0))
        return g_steal_pointer(&token);
    fail(error,
         "the first line of --token-file is not %d to %d printable characters without spaces\nhint: Make a "
         "token with `openssl rand -hex 32`.",
         TOKEN_BYTES_MIN, TOKEN_BYTES_MAX);
    return NULL;
}

static bool check_guards(const char *address, GError **error) {
    if ((flags.certificate == NULL) != (flags.key == NULL))
        return fail(error, "only one of --cert and --key was given\nhint: Give both.");
    if (address == NULL)
        return (flags.token_file == NULL && flags.key == NULL) ||
               fail(error,
                    "--token-file, --cert and --key guard a port, and there is none\nhint: Add --addr.");
    bool is_private = false;
    if (!listener_is_private(address, &is_private, error))
        return false;
    return is_private || (flags.token_file != NULL && flags.key != NULL) ||
           fail(error,
                "--addr \"%s\" is not a loopback address, so it needs a token and TLS\nhint: Add "
                "--token-file, "
                "--cert and --key, or use " DEFAULT_ADDRESS ".",
                address);
}

bool api_flags_read(char *address, Pb__Settings *settings, GError **error) {
    if (!check_guards(address, error))
        return false;
    if (address != NULL)
        settings->address = address;
    if (flags.token_file != NULL &&
        (settings->api_token = api_flags_read_token(flags.token_file, error)) == NULL)
        return false;
    return flags.key == NULL || (read_file("--cert", flags.certificate, &settings->tls_certificate, error) &&
                                 read_file("--key", flags.key, &settings->tls_key, error));
}

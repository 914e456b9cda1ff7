#include "appliance/cli/client_flags.h"

#include "appliance/cli/api_flags.h"
#include "appliance/cli/options.h"

static struct {
    char *server;
    char *data_dir;
    char *token_file;
    char *ca;
    char *certificate;
    char *key;
} flags;

static const GOptionEntry entries[] = {
    OPTION_TEXT("server", flags.server, "The appliance's API (http://" DEFAULT_ADDRESS ")", "URL"),
    OPTION_TEXT("data-dir", flags.data_dir,
                "Instead: the appliance's folder (" DEFAULT_DATA_DIR ", if it exists)", "DIR"),
    OPTION_TEXT("token-file", flags.token_file, "The token that --server asks for", "FILE"),
    OPTION_TEXT("ca", flags.ca, "The authority that signed its certificate (the system's)", "FILE"),
    OPTION_TEXT("cert", flags.certificate, "A client certificate, for a proxy that wants one", "FILE"),
    OPTION_TEXT("key", flags.key, "Its private key", "FILE"),
    {0},
};

static const char *flag_or_variable(const char *flag, const char *variable) {
    const char *value = flag != NULL ? flag : g_getenv(variable);
    return value == NULL || value[0] == '\0' ? NULL : value;
}

static bool read_server(const char *given, ApiClient *client, GError **error) {
    const char *implied_scheme = client->ca_file == NULL ? "http://" : "https://";
    g_autofree char *url = g_strconcat(strstr(given, "://") == NULL ? implied_scheme : "", given, NULL);
    if (!g_regex_match_simple("^https?://[^/?#@\\s]+(/[^?#@\\s]*)?\\z", url, G_REGEX_RAW, 0))
        return fail(error,
                    "--server is not a plain HTTP address\nhint: Write it as http://" DEFAULT_ADDRESS ".");
    if (g_str_has_suffix(url, "/"))
        url[strlen(url) - 1] = '\0';
    client->server = g_intern_string(url);
    const char *token_file = flag_or_variable(flags.token_file, "RINGFEED_TOKEN_FILE");
    return token_file == NULL || (client->token = api_flags_read_token(token_file, error)) != NULL;
}

/* A flag wins over a variable, and either over the defaults. */
static bool read_flags(ApiClient *client, GError **error) {
    if (flags.server != NULL && flags.data_dir != NULL)
        return fail(error, "both --server and --data-dir were given\nhint: Keep one.");
    *client = (ApiClient){.ca_file = flag_or_variable(flags.ca, "RINGFEED_CA"),
                          .certificate_file = flags.certificate,
                          .key_file = flags.key};
    const char *server = flag_or_variable(flags.server, "RINGFEED_SERVER");
    if (server != NULL && flags.data_dir == NULL)
        return read_server(server, client, error);
    client->data_dir = flag_or_variable(flags.data_dir, "RINGFEED_DATA_DIR");
    if (client->data_dir == NULL && g_file_test(DEFAULT_DATA_DIR, G_FILE_TEST_IS_DIR))
        client->data_dir = DEFAULT_DATA_DIR;
    return client->data_dir != NULL || read_server(DEFAULT_ADDRESS, client, error);
}

bool client_flags_parse(int argc, char **argv, const GOptionEntry *own_entries, const char *summary,
                        const char *examples, ApiClient *client, GError **error) {
    g_autofree GOptionEntry *all = options_join((const GOptionEntry *[]){own_entries, entries, NULL});
    if (!options_parse(argc, argv, all, summary, examples, error))
        return false;
    options_hide_passwords(argc, argv);
    return read_flags(client, error);
}

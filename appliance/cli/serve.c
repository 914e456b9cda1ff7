/* ringfeed serve */
#include "appliance/cli/api_flags.h"
#include "appliance/cli/cluster_flags.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/options.h"
#include "appliance/cli/settings_flags.h"
#include "appliance/runtime/log.h"
#include "appliance/supervisor/supervisor.h"

static const char summary[] =
    "Runs the appliance in the foreground, with the changefeeds that are stored in its data folder, until\n"
    "SIGTERM or Ctrl-C. `ringfeed changefeed` and the HTTP API add and change them.";
static const char examples[] =
    "Examples:\n"
    "  ringfeed serve --data-dir /var/lib/ringfeed\n"
    "  For other machines too:\n"
    "    ringfeed serve --addr 0.0.0.0:8300 --token-file token --cert cert.pem --key key.pem\n"
    "  As one of a cluster, which keeps its changefeeds in etcd:\n"
    "    ringfeed serve --etcd http://127.0.0.1:2379 --addr 127.0.0.1:8301 --data-dir first\n";

bool command_serve(int argc, char **argv, GError **error) {
    g_autofree char *given_address = NULL;
    const GOptionEntry own_entries[] = {
        OPTION_TEXT("addr", given_address, "Where the API listens (" DEFAULT_ADDRESS ")", "HOST:PORT"),
        {0},
    };
    g_autofree GOptionEntry *entries = options_join((const GOptionEntry *[]){
        own_entries, api_flags_entries(), cluster_flags_entries(), settings_flags_entries(), NULL});
    if (!options_parse(argc, argv, entries, summary, examples, error))
        return false;
    char *address = given_address == NULL ? DEFAULT_ADDRESS : given_address;
    Pb__Settings settings = PB__SETTINGS__INIT;
    settings.serves = true;
    log_init("supervisor");
    return settings_flags_read(&settings, error) && api_flags_read(address, &settings, error) &&
           cluster_flags_read(&settings, error) && supervisor_run(&settings, address, error);
}

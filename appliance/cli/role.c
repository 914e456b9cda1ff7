/* ringfeed role NAME SETTINGS-FD */
#include "appliance/cli/commands.h"
#include "appliance/runtime/log.h"
#include "appliance/runtime/roles.h"
#include "appliance/supervisor/pinning.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum {
    MMAP_THRESHOLD_BYTES = 4 << 20,
    TRIM_THRESHOLD_BYTES = 16 << 20,
    ARENAS_MAX = 4,
};

static void (*const role_mains[ROLE_COUNT])(Process *) = {
    [ROLE_PULLER] = puller_main,       [ROLE_STORE] = store_main,   [ROLE_BROKER] = broker_main,
    [ROLE_COLLECTOR] = collector_main, [ROLE_MEMCTL] = memctl_main, [ROLE_COORDINATOR] = coordinator_main,
};

/* Batches of about a megabyte come and go all the time; mapping each anew would cost a fault for every page.
 */
static void tune_allocator(void) {
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
    mallopt(M_TRIM_THRESHOLD, TRIM_THRESHOLD_BYTES);
    mallopt(M_ARENA_MAX, ARENAS_MAX);
}

/* A CPU can go offline after the start. Running unpinned is then better than not running. */
static void pin_to_cpus(Role role, const Pb__Settings *settings) {
    Pinning pinning;
    if (pinning_parse(&pinning, settings->pinned_cpus, NULL) && !pinning_apply(&pinning, role))
        g_warning("could not move to the CPUs that --pin-cpus names, so it runs unpinned: %s",
                  g_strerror(errno));
}

bool command_role(int argc, char **argv, GError **error) {
    Role role = 0;
    while (argc == 3 && role < ROLE_COUNT && !g_str_equal(argv[1], role_name(role)))
        role++;
    guint64 settings_fd = 0;
    if (argc != 3 || role == ROLE_COUNT ||
        !g_ascii_string_to_unsigned(argv[2], 10, 0, INT_MAX, &settings_fd, NULL))
        return fail(error,
                    "roles are started by the supervisor\nhint: Start the appliance with `ringfeed run`.");
    g_autofree char *process_name = g_strconcat("rf-", role_name(role), NULL);
    prctl(PR_SET_NAME, process_name);
    log_init(role_name(role));
    tune_allocator();
    Process *process = process_attach(role, (int)settings_fd, error);
    if (process == NULL)
        return false;
    pin_to_cpus(role, process_settings(process));
    role_mains[role](process);
    _Exit(EXIT_SUCCESS); /* Other threads still run, so the libraries' exit handlers must not. */
}

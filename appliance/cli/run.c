/* ringfeed run */
#include "appliance/cli/commands.h"
#include "appliance/cli/options.h"
#include "appliance/migration/check.h"
#include "appliance/runtime/log.h"
#include "appliance/sources/source.h"
#include "appliance/supervisor/supervisor.h"

#include <signal.h>
#include <stdlib.h>

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

static const char summary[] =
    "Runs the appliance with one changefeed, in the foreground, until SIGTERM or Ctrl-C.\n"
    "A stored checkpoint wins over --mode and --start-at.";
static const char examples[] =
    "Examples:\n"
    "  Copy a server, then follow it:\n"
    "    ringfeed run --source mysql://feed:secret@db1:3306/ --sink-uri mysql://feed:secret@db2:3306/\n"
    "  Follow from the position of a backup, with passwords from the environment:\n"
    "    ringfeed run --mode incremental --start-at binlog.000017:4711 \\\n"
    "      --source 'mysql://feed@db1/?password-env=SOURCE_PASSWORD' \\\n"
    "      --sink-uri 'mysql://feed@db2/?password-env=TARGET_PASSWORD'\n";

/* As typed. They live as long as the process. */
static struct {
    char *source;
    char *sink_uri;
    char *changefeed_id;
    char *data_dir;
    char *address;
    char *mode;
    char *start_at;
    gboolean until_caught_up;
    char *sync_point_interval;
    char *memory_quota;
    char *release_percent;
    char *high_water_percent;
    char *deadlock_window;
    char *disk_cap;
    char *scan_rate;
    gboolean busy_poll;
} flags;

#define TEXT(name, field, help, value)                                                                       \
    { name, 0, 0, G_OPTION_ARG_FILENAME, &flags.field, help, value }
#define SWITCH(name, field, help)                                                                            \
    { name, 0, 0, G_OPTION_ARG_NONE, &flags.field, help, NULL }

static const GOptionEntry entries[] = {
    TEXT("source", source, "The server to follow: mysql://user:password@host:port/", "URI"),
    TEXT("sink-uri", sink_uri, "Where changes go: mysql://... or blackhole://", "URI"),
    TEXT("changefeed-id", changefeed_id, "The name that progress is kept under (" DEFAULT_CHANGEFEED_ID ")",
         "ID"),
    TEXT("data-dir", data_dir, "The folder for the store (" DEFAULT_DATA_DIR ")", "DIR"),
    TEXT("addr", address, "Also serve the status over HTTP, on loopback", "HOST:PORT"),
    TEXT("mode", mode, "all: copy, then follow (the default); full: only copy; incremental: only follow",
         "MODE"),
    TEXT("start-at", start_at, "With --mode incremental: FILE:OFFSET or a GTID set (the binlog's end)",
         "WHERE"),
    SWITCH("until-caught-up", until_caught_up, "Exit once the sink has all that the source had at the start"),
    TEXT("sync-point-interval", sync_point_interval, "Record a sync point in the target this often (never)",
         "TIME"),
    TEXT("memory-quota", memory_quota, "For rows that wait for the sink (256MiB)", "SIZE"),
    TEXT("release-percent", release_percent, "How much of the waiting rows a release frees (40)", "N"),
    TEXT("high-water-percent", high_water_percent, "The use of the quota above which a stall counts (60)",
         "N"),
    TEXT("deadlock-window", deadlock_window, "How long a stall lasts before a release (5s)", "TIME"),
    TEXT("disk-cap", disk_cap, "The stored backlog at which the puller waits (64GiB)", "SIZE"),
    TEXT("scan-rate", scan_rate, "The most that the broker sends a second (4GiB)", "SIZE"),
    SWITCH("busy-poll", busy_poll, "Never sleep on the data path; for pinned cores"),
    {0},
};

static bool read_mode(Pb__Changefeed *changefeed, GError **error) {
    if (!options_mode(flags.mode, &changefeed->mode, error))
        return false;
    if (changefeed->start_at[0] != '\0' && changefeed->mode != PB__CHANGEFEED__MODE__INCREMENTAL)
        return fail(error, "--start-at was given, but a copy starts where it is made\nhint: Add --mode "
                           "incremental, or leave --start-at out.");
    return true;
}

static bool check_id(const char *id, GError **error) {
    const size_t id_max = 128;
    if (strlen(id) <= id_max && g_regex_match_simple("^[A-Za-z0-9]+(-[A-Za-z0-9]+)*\\z", id, G_REGEX_RAW, 0))
        return true;
    return fail(error,
                "--changefeed-id cannot be \"%s\"\nhint: Use up to %zu letters and digits, with single "
                "hyphens between them.",
                id, id_max);
}

static bool read_changefeed(Pb__Changefeed *changefeed, GError **error) {
    if (flags.source == NULL || flags.sink_uri == NULL)
        return fail(error, "`ringfeed run` needs --source and --sink-uri\nhint: See `ringfeed run --help`.");
    changefeed->id = flags.changefeed_id == NULL ? DEFAULT_CHANGEFEED_ID : flags.changefeed_id;
    changefeed->source_uri = flags.source;
    changefeed->sink_uri = flags.sink_uri;
    changefeed->start_at = flags.start_at == NULL ? "" : g_strstrip(flags.start_at);
    changefeed->until_caught_up = flags.until_caught_up;
    changefeed->memory_quota = 256 * MIB;
    return check_id(changefeed->id, error) && read_mode(changefeed, error) &&
           options_size("--memory-quota", flags.memory_quota, MIB / 16, &changefeed->memory_quota, error) &&
           options_duration_ms("--sync-point-interval", flags.sync_point_interval, 1000,
                               &changefeed->sync_point_interval_ms, error) &&
           source_validate(changefeed->source_uri, changefeed->start_at, error);
}

static bool read_settings(Pb__Settings *settings, GError **error) {
    uint64_t deadlock_window_ms = 5000;
    settings->data_dir = flags.data_dir == NULL ? DEFAULT_DATA_DIR : flags.data_dir;
    settings->release_percent = 40;
    settings->high_water_percent = 60;
    settings->disk_cap = 64 * GIB;
    settings->scan_rate = 4 * GIB;
    settings->busy_poll = flags.busy_poll;
    bool is_valid =
        options_percent("--release-percent", flags.release_percent, &settings->release_percent, error) &&
        options_percent("--high-water-percent", flags.high_water_percent, &settings->high_water_percent,
                        error) &&
        options_duration_ms("--deadlock-window", flags.deadlock_window, 200, &deadlock_window_ms, error) &&
        options_size("--disk-cap", flags.disk_cap, 4 * MIB, &settings->disk_cap, error) &&
        options_size("--scan-rate", flags.scan_rate, MIB / 16, &settings->scan_rate, error);
    settings->deadlock_window_ms = (uint32_t)deadlock_window_ms;
    return is_valid;
}

static void exit_at_once(int signal_number) {
    (void)signal_number;
    _Exit(EXIT_SUCCESS);
}

static void log_warnings(const Findings *findings) {
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if (finding->severity == FINDING_WARNING)
            g_warning("%s", finding->message);
    }
}

static bool check_before_start(const Pb__Changefeed *changefeed, const char *data_dir, GError **error) {
    g_autoptr(Endpoints) endpoints =
        endpoints_new(data_dir, changefeed->id, changefeed->source_uri, changefeed->sink_uri, error);
    if (endpoints == NULL)
        return false;
    bool wants_copy = changefeed->mode != PB__CHANGEFEED__MODE__INCREMENTAL;
    g_autoptr(Findings) findings = check_migration(endpoints, wants_copy, CHECK_AT_START);
    log_warnings(findings);
    const Finding *failure = findings_first_failure(findings);
    if (failure == NULL)
        return true;
    unsigned failures = findings_count(findings, FINDING_FAILURE);
    if (failures > 1)
        g_warning("%u checks failed, of which this is the first; `ringfeed check` lists them all", failures);
    return fail(error, "%s", failure->message);
}

bool command_run(int argc, char **argv, GError **error) {
    Pb__Settings settings = PB__SETTINGS__INIT;
    Pb__Changefeed changefeed = PB__CHANGEFEED__INIT;
    if (!options_parse(argc, argv, entries, summary, examples, error) || !read_settings(&settings, error) ||
        !read_changefeed(&changefeed, error))
        return false;
    options_hide_passwords(argc, argv);
    settings.changefeeds = (Pb__Changefeed *[]){&changefeed};
    settings.n_changefeeds = 1;
    log_init("supervisor");
    /* Until the supervisor takes these over there is nothing to wind down. */
    signal(SIGTERM, exit_at_once);
    signal(SIGINT, exit_at_once);
    return check_before_start(&changefeed, settings.data_dir, error) &&
           supervisor_run(&settings, flags.address, error);
}

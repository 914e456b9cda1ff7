/* ringfeed run */
#include "appliance/changefeed/servers.h"
#include "appliance/cli/api_flags.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/definition_flags.h"
#include "appliance/cli/options.h"
#include "appliance/cli/settings_flags.h"
#include "appliance/runtime/log.h"
#include "appliance/sources/source.h"
#include "appliance/supervisor/supervisor.h"
#include "proto/tso.h"

#include <signal.h>
#include <stdlib.h>

enum {
    SYNC_POINT_INTERVAL_MIN_MS = 1000
};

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
    "      --sink-uri 'mysql://feed@db2/?password-env=TARGET_PASSWORD'\n"
    "  Merge the shards of two servers, from DM's files:\n"
    "    ringfeed run --task task.yaml --source-config a.yaml --source-config b.yaml\n";

/* As typed. They live as long as the process. */
static struct {
    DefinitionFlags definition;
    char *start_ts;
    char *target_ts;
    gboolean until_caught_up;
    char *sync_point_interval;
    char *memory_quota;
    char *address;
} flags;

static const GOptionEntry own_entries[] = {
    OPTION_TEXTS("source", flags.definition.sources,
                 "The server to follow: mysql://user:password@host:port/ or tidb://pd:2379; for several, "
                 "repeat ID=URI",
                 "URI"),
    OPTION_TEXT("sink-uri", flags.definition.sink_uri,
                "Where changes go: mysql://..., stdout:// or blackhole://", "URI"),
    OPTION_TEXT("changefeed-id", flags.definition.changefeed_id,
                "The name that progress is kept under (" DEFAULT_CHANGEFEED_ID ")", "ID"),
    OPTION_TEXT("config", flags.definition.config, "Filters, routes and sink options, in TOML or YAML",
                "FILE"),
    OPTIONS_OF_TASK(flags.definition),
    OPTION_TEXT("mode", flags.definition.mode,
                "all: copy, then follow (the default); full: only copy; incremental: only follow", "MODE"),
    OPTION_TEXTS("start-at", flags.definition.start_ats,
                 "With --mode incremental: FILE:OFFSET or a GTID set (the binlog's end); or ID=WHERE",
                 "WHERE"),
    OPTION_TEXT("start-ts", flags.start_ts, "For a tidb:// source: only follow, after this TSO", "TS"),
    OPTION_TEXT("target-ts", flags.target_ts, "Apply nothing past this ts or FILE:OFFSET, and exit there",
                "TS"),
    OPTION_SWITCH("until-caught-up", flags.until_caught_up,
                  "Exit once the sink has all that the source had at the start"),
    OPTION_TEXT("sync-point-interval", flags.sync_point_interval,
                "Record a sync point in the target this often (never)", "TIME"),
    OPTION_TEXT("memory-quota", flags.memory_quota, "For rows that wait for the sink (256MiB)", "SIZE"),
    OPTION_TEXT("addr", flags.address, "Also serve the API, for reading only", "HOST:PORT"),
    {0},
};

static bool read_start_ts(Pb__Changefeed *changefeed, GError **error) {
    if (flags.start_ts == NULL)
        return true;
    if (!source_is_tidb(changefeed->source_uri))
        return fail(error,
                    "--start-ts is for a tidb:// source\nhint: Give a binlog's position with --start-at.");
    if (changefeed->start_at[0] != '\0')
        return fail(error, "both --start-at and --start-ts are given\nhint: Keep one.");
    if (flags.definition.mode == NULL)
        changefeed->mode = PB__CHANGEFEED__MODE__INCREMENTAL;
    if (changefeed->mode != PB__CHANGEFEED__MODE__INCREMENTAL)
        return fail(error,
                    "--start-ts was given, but a copy starts where it is made\nhint: Leave --mode out.");
    field_set_text(&changefeed->start_at, flags.start_ts);
    return true;
}

static bool read_own_flags(Pb__Changefeed *changefeed, GError **error) {
    changefeed->until_caught_up = flags.until_caught_up;
    return read_start_ts(changefeed, error) &&
           options_ts("--target-ts", flags.target_ts, &changefeed->target_ts, error) &&
           options_size("--memory-quota", flags.memory_quota, DEFINITION_QUOTA_BYTES_MIN,
                        &changefeed->memory_quota, error) &&
           options_duration_ms("--sync-point-interval", flags.sync_point_interval, SYNC_POINT_INTERVAL_MIN_MS,
                               &changefeed->sync_point_interval_ms, error);
}

static bool check_changefeed(const Pb__Changefeed *changefeed, const char *data_dir, GPtrArray *warnings,
                             GError **error) {
    if (!definition_has_source(changefeed) || changefeed->sink_uri[0] == '\0')
        return fail(
            error,
            "`ringfeed run` needs --source and --sink-uri, or --task\nhint: See `ringfeed run --help`.");
    return definition_check_id("--changefeed-id", changefeed->id, error) &&
           definition_check_start(changefeed, error) &&
           (changefeed->n_sources > 0 ||
            source_validate(changefeed->source_uri, changefeed->start_at, error)) &&
           legs_check(changefeed, error) && legs_check_sinks(changefeed, data_dir, warnings, error);
}

static Pb__Changefeed *read_changefeed(const Pb__Settings *settings, GPtrArray *warnings, GError **error) {
    g_autoptr(Pb__Changefeed) changefeed = definition_flags_read(&flags.definition, warnings, error);
    if (changefeed == NULL || !read_own_flags(changefeed, error))
        return NULL;
    if (flags.definition.changefeed_id == NULL && changefeed->id[0] == '\0')
        field_set_text(&changefeed->id, DEFAULT_CHANGEFEED_ID);
    return check_changefeed(changefeed, settings->data_dir, warnings, error) ? g_steal_pointer(&changefeed)
                                                                             : NULL;
}

static uint64_t sum_quotas(const GPtrArray *parts) {
    uint64_t sum = 0;
    for (guint i = 0; i < parts->len; i++)
        sum += ((const Pb__Changefeed *)parts->pdata[i])->memory_quota;
    return sum;
}

/* FILE:OFFSET was read as if the changefeed were new, but a failover moves the base of its ts. */
static bool place_target(Pb__Changefeed *changefeed, const Pb__Settings *settings, GError **error) {
    if (flags.target_ts == NULL || strchr(flags.target_ts, ':') == NULL)
        return true;
    g_autoptr(Pb__Changefeed) complete = definition_complete(changefeed, settings);
    g_autoptr(Pb__Mark) checkpoint = NULL;
    if (!servers_read_checkpoint(complete, settings->data_dir, &checkpoint, error))
        return false;
    return checkpoint == NULL ||
           definition_read_position(flags.target_ts, checkpoint, &changefeed->target_ts) ||
           fail(error,
                "--target-ts %s is no position in the binlog that the checkpoint, %s, is in\nhint: Give "
                "FILE:OFFSET. After a failover, first let the changefeed move without a target.",
                flags.target_ts, checkpoint->file);
}

static void exit_at_once(int signal_number) {
    (void)signal_number;
    _Exit(EXIT_SUCCESS);
}

static bool check_before_start(const GPtrArray *parts, const char *data_dir, GPtrArray *warnings,
                               GError **error) {
    /* Until the supervisor takes these over there is nothing to wind down. */
    signal(SIGTERM, exit_at_once);
    signal(SIGINT, exit_at_once);
    bool may_start = true;
    for (guint i = 0; may_start && i < parts->len; i++)
        may_start = servers_check(parts->pdata[i], data_dir, warnings, error) ||
                    leg_name_in_error(parts->pdata[i], error);
    may_start = may_start && servers_check_shards(parts, data_dir, warnings, error);
    for (guint i = 0; i < warnings->len; i++)
        g_warning("%s", (const char *)warnings->pdata[i]);
    return may_start;
}

bool command_run(int argc, char **argv, GError **error) {
    Pb__Settings settings = PB__SETTINGS__INIT;
    g_autofree GOptionEntry *entries = options_join(
        (const GOptionEntry *[]){own_entries, api_flags_entries(), settings_flags_entries(), NULL});
    if (!options_parse(argc, argv, entries, summary, examples, error) ||
        !settings_flags_read(&settings, error))
        return false;
    options_hide_passwords(argc, argv);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Pb__Changefeed) changefeed = read_changefeed(&settings, warnings, error);
    if (changefeed == NULL || !api_flags_read(flags.address, &settings, error))
        return false;
    settings.changefeeds = &changefeed;
    settings.n_changefeeds = 1;
    g_autoptr(GPtrArray) parts = legs_complete(changefeed, &settings);
    settings.memory_limit = MAX(settings.memory_limit, sum_quotas(parts));
    log_init("supervisor");
    return check_before_start(parts, settings.data_dir, warnings, error) &&
           place_target(changefeed, &settings, error) && supervisor_run(&settings, flags.address, error);
}

/* ringfeed redo */
#include "appliance/changefeed/definition.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/options.h"
#include "appliance/cli/settings_flags.h"
#include "appliance/config/config.h"
#include "appliance/migration/recovery.h"
#include "appliance/runtime/log.h"
#include "appliance/sources/replay.h"
#include "appliance/supervisor/supervisor.h"
#include "proto/binlog_ts.h"
#include "proto/place.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>

/* The store must take in the whole log before any of it is applied. */
#define NO_DISK_CAP (UINT64_C(1) << 50)

enum {
    QUOTA_BYTES_MIN = 64 << 10,
    OPEN_FOLDERS_MAX = 8,
};

/* As typed. They live as long as the process. */
static struct {
    char *storage;
    char *changefeed_id;
    char *sink_uri;
    char *tmp_dir;
    char *memory_quota;
    gboolean skips_uncopied;
    char **skipped_ddls;
    char *ignored;
} flags;

static const GOptionEntry shared_entries[] = {
    OPTION_TEXT("storage", flags.storage, "The changefeed's consistent.storage: file://... or s3://...",
                "URI"),
    {"changefeed-id", 'c', 0, G_OPTION_ARG_FILENAME, &flags.changefeed_id,
     "Whose log, if the storage has several", "ID"},
    OPTION_TEXT("tmp-dir", flags.tmp_dir, "Where apply unpacks the log ($TMPDIR, or /tmp)", "DIR"),
    {"log-level", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &flags.ignored, "", NULL}, /* TiCDC's. */
    {0},
};

static const GOptionEntry apply_entries[] = {
    OPTION_TEXT("sink-uri", flags.sink_uri, "The changefeed's target: mysql://user:password@host:port/",
                "URI"),
    OPTION_TEXT("memory-quota", flags.memory_quota, "For rows that wait for the target (256MiB)", "SIZE"),
    OPTION_SWITCH("skip-uncopied-tables", flags.skips_uncopied,
                  "Leave out the tables whose copy was not finished"),
    {"skip-ddl", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.skipped_ddls,
     "Pass over the DDL that an error has named; may be given again", "FILE:OFFSET"},
    {0},
};

/* A storage's keys are among its URI's parameters, which `ps` would show. */
static void hide_secrets(int argc, char **argv) {
    options_hide_passwords(argc, argv);
    for (int i = 0; i < argc; i++) {
        char *query = strstr(argv[i], "://") == NULL ? NULL : strchr(argv[i], '?');
        if (query != NULL)
            memset(query + 1, 'x', strlen(query + 1));
    }
}

static Pb__RedoMeta *find_log(const char *command, GError **error) {
    if (flags.storage == NULL) {
        fail(error, "`ringfeed %s` needs --storage\nhint: Give the changefeed's consistent.storage.",
             command);
        return NULL;
    }
    if (flags.changefeed_id != NULL && !definition_check_id("--changefeed-id", flags.changefeed_id, error))
        return NULL;
    g_autoptr(ObjectStore) store = object_store_open(flags.storage, "--storage", error);
    return store == NULL ? NULL : recovery_find_log(store, flags.changefeed_id, error);
}

static void print_line(const char *label, const char *value) {
    g_autofree char *text = g_strdup(value);
    if (text[0] != '\0')
        printf("%-12s%s\n", label, log_make_printable(text));
}

static void print_point(const Pb__Mark *mark, uint64_t ts) {
    g_autofree char *place = place_after(mark, ts);
    print_line("position:", place);
    if (ts != mark->ts)
        return;
    print_line("gtids:", mark->gtids);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(mark->as_of_us / G_USEC_PER_SEC);
    g_autofree char *text =
        time == NULL || mark->as_of_us == 0 ? NULL : g_date_time_format(time, "%F %T UTC");
    print_line("as of:", text == NULL ? "" : text);
}

static bool redo_meta(int argc, char **argv, GError **error) {
    if (!options_parse(argc, argv, shared_entries, "Shows how far a redo log reaches.",
                       "Examples:\n  ringfeed redo meta --storage s3://backup/redo\n", error))
        return false;
    hide_secrets(argc, argv);
    g_autoptr(Pb__RedoMeta) meta = find_log(argv[0], error);
    if (meta == NULL)
        return false;
    printf("checkpoint-ts:%" PRIu64 ", resolved-ts:%" PRIu64 "\n", meta->checkpoint_ts, meta->resolved->ts);
    print_line("changefeed:", meta->changefeed_id);
    print_line("target:", meta->target);
    print_point(meta->resolved, meta->resolved->ts);
    return true;
}

static bool read_skipped_ts(const Pb__Mark *mark, const char *place, uint64_t *ts, GError **error) {
    const char *colon = strrchr(place, ':');
    g_autofree char *file = colon == NULL ? NULL : g_strndup(place, (size_t)(colon - place));
    uint32_t number = 0;
    guint64 offset = 0;
    if (file == NULL || !binlog_file_number(file, &number) ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, (UINT64_C(1) << BINLOG_OFFSET_BITS) - 1, &offset, NULL))
        return fail(error,
                    "--skip-ddl is no position\nhint: Give it as the error did, such as binlog.000017:4711.");
    *ts = binlog_ts(mark->ts_base, number, offset);
    return true;
}

/* The log's decisions about DDL, and then those of --skip-ddl. */
static GPtrArray *gather_overrides(const Pb__RedoMeta *meta, GError **error) {
    g_autoptr(GPtrArray) overrides = g_ptr_array_new_with_free_func(message_free);
    for (size_t i = 0; i < meta->n_ddl_overrides; i++)
        g_ptr_array_add(overrides, message_copy(meta->ddl_overrides[i]));
    for (char **place = flags.skipped_ddls; place != NULL && *place != NULL; place++) {
        Pb__DdlOverride skip = PB__DDL_OVERRIDE__INIT;
        skip.ordinal = UINT64_MAX;
        if (!read_skipped_ts(meta->resolved, *place, &skip.ts, error))
            return NULL;
        g_ptr_array_add(overrides, message_copy(&skip));
    }
    return g_steal_pointer(&overrides);
}

/* A changefeed that goes on from the target's own progress, with the log for its source. */
static Pb__Changefeed *define_replay(const Pb__RedoMeta *meta, const Pb__Config *stored,
                                     const char *meta_path, const Pb__Settings *settings, GError **error) {
    g_autoptr(GPtrArray) overrides = gather_overrides(meta, error);
    if (overrides == NULL)
        return NULL;
    Pb__Consistent consistent = PB__CONSISTENT__INIT;
    consistent.storage = flags.storage;
    Pb__Config config = *stored;
    config.consistent = &consistent;
    config.only_reuse = false;
    g_autofree char *source_uri = g_strconcat(REPLAY_SCHEME, meta_path, NULL);
    Pb__Changefeed replay = PB__CHANGEFEED__INIT;
    replay.id = meta->changefeed_id;
    replay.source_uri = source_uri;
    replay.sink_uri = flags.sink_uri;
    replay.mode = PB__CHANGEFEED__MODE__INCREMENTAL;
    replay.config = &config;
    replay.target_ts = recovery_end_ts(meta);
    replay.ddl_overrides = (Pb__DdlOverride **)overrides->pdata;
    replay.n_ddl_overrides = overrides->len;
    replay.memory_quota = settings->default_memory_quota;
    if (!options_size("--memory-quota", flags.memory_quota, QUOTA_BYTES_MIN, &replay.memory_quota, error))
        return NULL;
    Pb__Changefeed *complete = definition_complete(&replay, settings);
    complete->sync_point_interval_ms = 0;
    return complete;
}

/* So that the roles apply the very log that has been checked. */
static bool copy_meta(const Pb__RedoMeta *meta, const char *path, GError **error) {
    g_auto(Buffer) object = {0};
    redo_meta_pack(meta, &object);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents(path, (const char *)object.data, (gssize)object.size, &cause) ||
           fail(error, "%s\nhint: Give a --tmp-dir that has room for the log.", cause->message);
}

static bool replay_in(const char *folder, const Pb__RedoMeta *meta, const Pb__Config *config,
                      GError **error) {
    g_autofree char *meta_path = g_build_filename(folder, "meta", NULL);
    g_autofree char *data_dir = g_build_filename(folder, "data", NULL);
    Pb__Settings settings = PB__SETTINGS__INIT;
    if (!settings_flags_read(&settings, error) || !copy_meta(meta, meta_path, error))
        return false;
    g_autoptr(Pb__Changefeed) replay = define_replay(meta, config, meta_path, &settings, error);
    if (replay == NULL)
        return false;
    settings.data_dir = data_dir;
    settings.disk_cap = NO_DISK_CAP;
    settings.changefeeds = &replay;
    settings.n_changefeeds = 1;
    settings.memory_limit = MAX(settings.memory_limit, replay->memory_quota);
    return supervisor_run_to_end(&settings, error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static bool replay_log(const Pb__RedoMeta *meta, const Pb__Config *config, GError **error) {
    const char *parent = flags.tmp_dir != NULL ? flags.tmp_dir : g_get_tmp_dir();
    g_autofree char *folder = g_build_filename(parent, "ringfeed-redo-XXXXXX", NULL);
    if (g_mkdir_with_parents(parent, S_IRWXU) != 0 || g_mkdtemp(folder) == NULL)
        return fail(error,
                    "could not make a folder in %s: %s\nhint: Give a --tmp-dir that has room for the log.",
                    parent, g_strerror(errno));
    bool is_applied = replay_in(folder, meta, config, error);
    if (nftw(folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS) != 0)
        g_warning("could not delete %s: %s", folder, g_strerror(errno));
    return is_applied;
}

static bool redo_apply(int argc, char **argv, GError **error) {
    g_autofree GOptionEntry *entries =
        options_join((const GOptionEntry *[]){shared_entries, apply_entries, NULL});
    if (!options_parse(
            argc, argv, entries,
            "Brings a changefeed's MySQL target to the end of its redo log, where it is what the source\n"
            "once was. It needs neither the source nor the data folder, and is safe to run again.",
            "Examples:\n  ringfeed redo apply --storage s3://backup/redo --sink-uri mysql://feed@db2/\n",
            error))
        return false;
    hide_secrets(argc, argv);
    if (flags.sink_uri == NULL)
        return fail(error,
                    "`ringfeed redo apply` needs --sink-uri\nhint: Give the changefeed's MySQL target.");
    log_init("supervisor");
    g_autoptr(Pb__RedoMeta) meta = find_log(argv[0], error);
    g_autoptr(Pb__Config) config =
        meta == NULL ? NULL : recovery_plan(meta, flags.sink_uri, flags.skips_uncopied, error);
    if (config == NULL || !replay_log(meta, config, error))
        return false;
    puts("Apply redo log successfully\nThe target is what the source was at this point:");
    print_point(meta->resolved, recovery_end_ts(meta));
    return true;
}

static const Command commands[] = {
    {"apply", redo_apply, "Make the target consistent, without the source"},
    {"meta", redo_meta, "Show how far the log reaches"},
    {0},
};

static void print_help(void) {
    fputs("Reads the redo log that a changefeed keeps under [consistent] level = \"eventual\".\n\n"
          "Usage: ringfeed redo COMMAND [OPTION...]\n\n",
          stdout);
    commands_print(commands, stdout);
    fputs("\nExamples:\n"
          "  ringfeed redo apply --storage file:///mnt/redo --sink-uri mysql://feed@db2/\n\n"
          "`ringfeed redo COMMAND --help` lists a command's options.\n",
          stdout);
}

bool command_redo(int argc, char **argv, GError **error) {
    if (argc > 1 && commands_asks_for_help(argv[1])) {
        print_help();
        return true;
    }
    const Command *command = argc > 1 ? commands_find(commands, argv[1]) : NULL;
    if (command == NULL)
        return fail(error,
                    "`ringfeed redo` needs a command next: apply or meta\nhint: See `ringfeed redo --help`.");
    g_autofree char *name = g_strconcat("redo ", command->name, NULL);
    argv[1] = name;
    return command->run(argc - 1, argv + 1, error);
}

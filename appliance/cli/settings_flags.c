#include "appliance/cli/settings_flags.h"

#include "appliance/cli/options.h"
#include "appliance/supervisor/pinning.h"
#include "shm/segment.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

typedef enum {
    DATA_DIR,
    MEMORY_LIMIT,
    DEFAULT_MEMORY_QUOTA,
    RELEASE_PERCENT,
    HIGH_WATER_PERCENT,
    DEADLOCK_WINDOW,
    DISK_CAP,
    SCAN_RATE,
    RING_SIZE,
    STORE_BUFFER_SIZE,
    PIN_CPUS,
    BUSY_POLL,
    FLAG_COUNT,
} Flag;

static char *typed[FLAG_COUNT];
static gboolean typed_busy_poll;

#define TEXT(flag, name, help, value) [flag] = {name, 0, 0, G_OPTION_ARG_FILENAME, &typed[flag], help, value}

static const GOptionEntry entries[FLAG_COUNT + 1] = {
    TEXT(DATA_DIR, "data-dir", "The folder for the store (" DEFAULT_DATA_DIR ")", "DIR"),
    TEXT(MEMORY_LIMIT, "memory-limit", "What the memory quotas of all changefeeds share (512MiB)", "SIZE"),
    TEXT(DEFAULT_MEMORY_QUOTA, "default-memory-quota", "The quota of a changefeed that names none (256MiB)",
         "SIZE"),
    TEXT(RELEASE_PERCENT, "release-percent", "How much of the waiting rows a release frees (40)", "N"),
    TEXT(HIGH_WATER_PERCENT, "high-water-percent", "The use of the quota above which a stall counts (60)",
         "N"),
    TEXT(DEADLOCK_WINDOW, "deadlock-window", "How long a stall lasts before a release (5s)", "TIME"),
    TEXT(DISK_CAP, "disk-cap", "The stored backlog at which the puller waits (64GiB)", "SIZE"),
    TEXT(SCAN_RATE, "scan-rate", "The most that the broker sends a second (4GiB)", "SIZE"),
    TEXT(RING_SIZE, "ring-size", "Each ring on the data path; a power of two (4MiB)", "SIZE"),
    TEXT(STORE_BUFFER_SIZE, "store-buffer-size", "Each of the store's write buffers (16MiB)", "SIZE"),
    TEXT(PIN_CPUS, "pin-cpus", "The CPUs of each role, such as puller=1,collector=2-3,6 (any)", "LIST"),
    [BUSY_POLL] = {"busy-poll", 0, 0, G_OPTION_ARG_NONE, &typed_busy_poll,
                   "Never sleep on the data path; for pinned cores", NULL},
};

/* A setting as the user gave it. */
typedef struct {
    char name[48];    /* Of the flag or the variable, for messages. */
    const char *text; /* NULL if neither is set. */
} Given;

static Given find_given(Flag flag) {
    Given given = {.text = typed[flag]};
    if (given.text != NULL) {
        g_snprintf(given.name, sizeof given.name, "--%s", entries[flag].long_name);
        return given;
    }
    g_autofree char *capitals = g_ascii_strup(entries[flag].long_name, -1);
    g_snprintf(given.name, sizeof given.name, "RINGFEED_%s", g_strdelimit(capitals, "-", '_'));
    const char *variable = g_getenv(given.name);
    given.text = variable != NULL && variable[0] != '\0' ? variable : NULL;
    return given;
}

static bool read_size(Flag flag, uint64_t least, uint64_t *value, GError **error) {
    Given given = find_given(flag);
    return options_size(given.name, given.text, least, value, error);
}

static bool read_percent(Flag flag, uint32_t *value, GError **error) {
    Given given = find_given(flag);
    return options_percent(given.name, given.text, value, error);
}

static bool read_deadlock_window(Pb__Settings *settings, GError **error) {
    Given given = find_given(DEADLOCK_WINDOW);
    uint64_t window_ms = settings->deadlock_window_ms;
    if (!options_duration_ms(given.name, given.text, 200, &window_ms, error))
        return false;
    settings->deadlock_window_ms = (uint32_t)window_ms;
    return true;
}

/* The default of each gives way to the other, if only one is given. */
static bool read_memory(Pb__Settings *settings, GError **error) {
    Given limit = find_given(MEMORY_LIMIT);
    Given quota = find_given(DEFAULT_MEMORY_QUOTA);
    if (!options_size(limit.name, limit.text, MIB / 16, &settings->memory_limit, error) ||
        !options_size(quota.name, quota.text, MIB / 16, &settings->default_memory_quota, error))
        return false;
    if (limit.text == NULL)
        settings->memory_limit = MAX(settings->memory_limit, settings->default_memory_quota);
    if (quota.text == NULL)
        settings->default_memory_quota = MIN(settings->default_memory_quota, settings->memory_limit);
    return settings->default_memory_quota <= settings->memory_limit ||
           fail(error,
                "%s is %s, which is more than the %s of %s\nhint: Lower the quota, or raise the limit.",
                quota.name, quota.text, limit.text, limit.name);
}

static bool read_ring_size(Pb__Settings *settings, GError **error) {
    Given given = find_given(RING_SIZE);
    uint64_t *bytes = &settings->ring_bytes;
    if (options_size(given.name, given.text, RING_BYTES_MIN, bytes, NULL) && *bytes <= RING_BYTES_MAX &&
        (*bytes & (*bytes - 1)) == 0)
        return true;
    return fail(error, "%s cannot be \"%s\"\nhint: Give a power of two from 256KiB to 1GiB, such as 8MiB.",
                given.name, given.text);
}

static bool read_store_buffer_size(Pb__Settings *settings, GError **error) {
    Given given = find_given(STORE_BUFFER_SIZE);
    if (options_size(given.name, given.text, MIB, &settings->store_buffer_bytes, NULL) &&
        settings->store_buffer_bytes <= GIB)
        return true;
    return fail(error, "%s cannot be \"%s\"\nhint: Give a size from 1MiB to 1GiB, such as 32MiB.", given.name,
                given.text);
}

static bool read_pinned_cpus(Pb__Settings *settings, GError **error) {
    Given given = find_given(PIN_CPUS);
    settings->pinned_cpus = (char *)(given.text == NULL ? "" : given.text);
    Pinning pinning;
    if (pinning_parse(&pinning, settings->pinned_cpus, error) && pinning_check(&pinning, error))
        return true;
    g_prefix_error(error, "%s cannot be \"%s\": ", given.name, given.text);
    return false;
}

static bool read_busy_poll(Pb__Settings *settings, GError **error) {
    static const char *const yes[] = {"yes", "true", "on", "1", NULL};
    static const char *const no[] = {"no", "false", "off", "0", NULL};
    Given given = find_given(BUSY_POLL);
    settings->busy_poll = typed_busy_poll;
    if (typed_busy_poll || given.text == NULL)
        return true;
    g_autofree char *word = g_ascii_strdown(given.text, -1);
    settings->busy_poll = g_strv_contains(yes, word);
    return settings->busy_poll || g_strv_contains(no, word) ||
           fail(error, "%s cannot be \"%s\"\nhint: Give yes or no.", given.name, given.text);
}

static void set_defaults(Pb__Settings *settings) {
    settings->memory_limit = 512 * MIB;
    settings->default_memory_quota = 256 * MIB;
    settings->release_percent = 40;
    settings->high_water_percent = 60;
    settings->deadlock_window_ms = 5000;
    settings->disk_cap = 64 * GIB;
    settings->scan_rate = 4 * GIB;
    settings->ring_bytes = RING_BYTES_DEFAULT;
    settings->store_buffer_bytes = 16 * MIB;
}

const GOptionEntry *settings_flags_entries(void) {
    return entries;
}

bool settings_flags_read(Pb__Settings *settings, GError **error) {
    set_defaults(settings);
    const char *data_dir = find_given(DATA_DIR).text;
    settings->data_dir = (char *)(data_dir == NULL ? DEFAULT_DATA_DIR : data_dir);
    return read_memory(settings, error) && read_percent(RELEASE_PERCENT, &settings->release_percent, error) &&
           read_percent(HIGH_WATER_PERCENT, &settings->high_water_percent, error) &&
           read_deadlock_window(settings, error) &&
           read_size(DISK_CAP, 4 * MIB, &settings->disk_cap, error) &&
           read_size(SCAN_RATE, MIB / 16, &settings->scan_rate, error) && read_ring_size(settings, error) &&
           read_store_buffer_size(settings, error) && read_pinned_cpus(settings, error) &&
           read_busy_poll(settings, error);
}

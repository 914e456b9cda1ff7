#include "appliance/coordinator/sight/process_usage.h"

#include <glib.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    FIELD_STATE = 3, /* The first after the name. */
    FIELD_USER_TICKS = 14,
    FIELD_SYSTEM_TICKS = 15,
    FIELD_START_TICKS = 22,
    FIELD_RESIDENT_PAGES = 24,
};

static double field(char **after_name, unsigned number) {
    return g_ascii_strtod(after_name[number - FIELD_STATE], NULL);
}

/* Taken once, so that a start time stays the same from scrape to scrape. */
static double boot_time_seconds(void) {
    static int64_t boot_s;
    struct timespec uptime;
    if (boot_s == 0 && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0)
        boot_s = (g_get_real_time() - uptime.tv_nsec / 1000) / G_USEC_PER_SEC - uptime.tv_sec;
    return (double)boot_s;
}

bool process_usage_read(uint64_t pid, ProcessUsage *usage) {
    g_autofree char *path = g_strdup_printf("/proc/%" PRIu64 "/stat", pid);
    g_autofree char *line = NULL;
    const char *name_end = g_file_get_contents(path, &line, NULL, NULL) ? g_strrstr(line, ") ") : NULL;
    if (name_end == NULL)
        return false;
    g_auto(GStrv) fields = g_strsplit(name_end + strlen(") "), " ", -1);
    if (g_strv_length(fields) <= FIELD_RESIDENT_PAGES - FIELD_STATE)
        return false;
    double ticks_per_second = (double)sysconf(_SC_CLK_TCK);
    usage->cpu_seconds =
        (field(fields, FIELD_USER_TICKS) + field(fields, FIELD_SYSTEM_TICKS)) / ticks_per_second;
    usage->resident_bytes = field(fields, FIELD_RESIDENT_PAGES) * (double)sysconf(_SC_PAGESIZE);
    usage->start_time_seconds = boot_time_seconds() + field(fields, FIELD_START_TICKS) / ticks_per_second;
    return true;
}

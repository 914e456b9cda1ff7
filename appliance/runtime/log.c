#include "appliance/runtime/log.h"

#include <glib.h>
#include <stdio.h>

char *log_make_printable(char *text) {
    for (char *next = text; *next != '\0'; next++) {
        if (g_ascii_iscntrl(*next) && *next != '\n')
            *next = ' ';
    }
    return text;
}

static void write_line(const char *domain, GLogLevelFlags level, const char *message, void *process_name) {
    (void)domain;
    if (level & (G_LOG_LEVEL_DEBUG | G_LOG_LEVEL_INFO))
        return;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S");
    const char *severity = level & G_LOG_LEVEL_MESSAGE ? "" : "warning: ";
    /* One write, so that the lines of several processes do not mix. */
    g_autofree char *line =
        g_strdup_printf("%s.%03dZ %s: %s%s\n", time, g_date_time_get_microsecond(now) / 1000,
                        (const char *)process_name, severity, message);
    fputs(log_make_printable(line), stderr);
}

void log_init(const char *process_name) {
    g_log_set_default_handler(write_line, (void *)process_name);
}

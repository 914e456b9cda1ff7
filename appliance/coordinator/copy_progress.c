#include "appliance/coordinator/copy_progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

enum {
    BAR_WIDTH = 20,
    LOG_INTERVAL_MS = 10000,
};

char *copy_progress_line(const Pb__CopyStatus *copy, double rows_per_second) {
    /* The estimate may be low, and the copy is not done until it is. */
    uint64_t expected = MAX(copy->rows_expected, copy->rows_copied + 1);
    unsigned percent = (unsigned)(100 * copy->rows_copied / expected);
    GString *line = g_string_new("[");
    for (unsigned i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, i < percent * BAR_WIDTH / 100 ? '#' : '-');
    g_string_append_printf(line, "] %u%%  %" PRIu64 " of about %" PRIu64 " rows", percent, copy->rows_copied,
                           expected);
    if (rows_per_second >= 1) {
        uint64_t left_s = (uint64_t)((double)(expected - copy->rows_copied) / rows_per_second);
        g_string_append_printf(line, ", %.0f rows/s, %" PRIu64 ":%02" PRIu64 " left", rows_per_second,
                               left_s / 60, left_s % 60);
    }
    return g_string_free(line, false);
}

void copy_progress_show(CopyProgress *progress, const Pb__CopyStatus *copy, int64_t now_ms) {
    bool is_terminal = isatty(STDERR_FILENO);
    if (copy == NULL) {
        if (progress->is_copying) {
            fputs(is_terminal ? CLEAR_LINE : "", stderr);
            g_message("the initial copy is done");
        }
        progress->is_copying = false;
        return;
    }
    if (!progress->is_copying)
        *progress =
            (CopyProgress){.is_copying = true, .started_ms = now_ms, .rows_at_start = copy->rows_copied};
    double seconds = (double)MAX(now_ms - progress->started_ms, 1) / 1000;
    g_autofree char *line = copy_progress_line(
        copy, (double)(copy->rows_copied - MIN(progress->rows_at_start, copy->rows_copied)) / seconds);
    if (is_terminal) {
        /* The cursor goes back, so that a log line writes over the bar. */
        fprintf(stderr, CLEAR_LINE "%s\r", line);
    } else if (now_ms >= progress->log_due_ms) {
        progress->log_due_ms = now_ms + LOG_INTERVAL_MS;
        g_message("copying %" PRIu64 " tables: %s", copy->tables_left, line);
    }
}

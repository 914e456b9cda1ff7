#include "appliance/migration/patience.h"

#include <stdio.h>

enum {
    FIRST_PAUSE_MS = 10,
    DOUBLINGS_MAX = 6,
    SILENT_MS = 2000,
};

static void give_up(const Patience *patience, GError **error) {
    g_autoptr(GError) cause = g_steal_pointer(error);
    bool has_hint = strstr(cause->message, "\nhint: ") != NULL;
    fail(error, "gave up after %g s: %s%s", (double)patience->limit_ms / 1000, cause->message,
         has_hint ? "" : "\nhint: See `ringfeed status`, then try again or give a longer --timeout.");
}

bool patience_allows_retry(Patience *patience, GError **error) {
    if (!error_is(*error, RF_ERROR_PASSING) && !error_is(*error, RF_ERROR_LOCKED))
        return false;
    if (patience->stuck_since_ms == 0)
        patience->stuck_since_ms = monotonic_ms();
    uint64_t stuck_ms = (uint64_t)(monotonic_ms() - patience->stuck_since_ms);
    if (stuck_ms >= patience->limit_ms) {
        give_up(patience, error);
        return false;
    }
    if (stuck_ms >= SILENT_MS && !patience->has_told) {
        fprintf(stderr, "waiting: %.*s\n", (int)strcspn((*error)->message, "\n"), (*error)->message);
        patience->has_told = true;
    }
    g_clear_error(error);
    g_usleep((FIRST_PAUSE_MS * G_TIME_SPAN_MILLISECOND) << MIN(patience->failures, DOUBLINGS_MAX));
    patience->failures++;
    return true;
}

void patience_note_headway(Patience *patience) {
    *patience = (Patience){.limit_ms = patience->limit_ms};
}

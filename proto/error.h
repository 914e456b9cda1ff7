/* The one error domain. A code says what the caller should do next; the message says what went wrong,
 * and its last line, which starts with "hint: ", says how to mend it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define RF_ERROR (rf_error_quark())

typedef enum {
    RF_ERROR_FATAL,      /* Only a person can mend it. */
    RF_ERROR_PASSING,    /* A lost connection, a full disk: connect again and reread the progress. */
    RF_ERROR_LOCKED,     /* Rolled back because someone holds a lock: send the same rows again later. */
    RF_ERROR_CONFLICT,   /* The target's rows are not what the change expects. Fatal once the row is known. */
    RF_ERROR_NEW_SERVER, /* The source is not the server that the changefeed has been reading. */
} RfErrorCode;

GQuark rf_error_quark(void);

/* Both set *error and return false, so that a caller can `return fail(...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_as(GError **error, RfErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Ends the message with this hint, unless it has one. */
void error_add_hint(GError **error, const char *hint);

static inline bool error_is(const GError *error, RfErrorCode code) {
    return g_error_matches(error, RF_ERROR, (int)code);
}

/* What the checks have found, in the order in which they ran. */
#pragma once

#include "proto/error.h"

typedef enum {
    FINDING_OK,
    FINDING_WARNING,
    FINDING_FAILURE,
} Severity;

typedef struct {
    Severity severity;
    const char *subject; /* Static. */
    char *message;       /* Like an error's: unless all is well, its last line is a hint. */
} Finding;

typedef GPtrArray Findings;

Findings *findings_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, g_ptr_array_unref)

void findings_add(Findings *findings, Severity severity, const char *subject, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
unsigned findings_count(const Findings *findings, Severity severity);
/* NULL if there is none. */
const Finding *findings_first_failure(const Findings *findings);

/* "a, b, c and 7 more". The caller frees it. */
char *names_in_brief(const GPtrArray *names);

static inline const char *plural(guint64 count) {
    return count == 1 ? "" : "s";
}

#include "appliance/migration/findings.h"

#include <stdarg.h>

enum {
    NAMES_SHOWN_MAX = 5
};

static void finding_free(void *data) {
    Finding *finding = data;
    g_free(finding->message);
    g_free(finding);
}

Findings *findings_new(void) {
    return g_ptr_array_new_with_free_func(finding_free);
}

void findings_add(Findings *findings, Severity severity, const char *subject, const char *format, ...) {
    Finding *finding = g_new(Finding, 1);
    va_list arguments;
    va_start(arguments, format);
    *finding = (Finding){severity, subject, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_ptr_array_add(findings, finding);
}

unsigned findings_count(const Findings *findings, Severity severity) {
    unsigned count = 0;
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        count += finding->severity == severity;
    }
    return count;
}

const Finding *findings_first_failure(const Findings *findings) {
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if (finding->severity == FINDING_FAILURE)
            return finding;
    }
    return NULL;
}

char *names_in_brief(const GPtrArray *names) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < names->len && i < NAMES_SHOWN_MAX; i++)
        g_string_append_printf(text, "%s%s", i == 0 ? "" : ", ", (const char *)names->pdata[i]);
    if (names->len > NAMES_SHOWN_MAX)
        g_string_append_printf(text, " and %u more", names->len - NAMES_SHOWN_MAX);
    return g_string_free(text, false);
}

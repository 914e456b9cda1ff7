#include "appliance/coordinator/sight/finding.h"

#define HINT_PREFIX "\nhint: "

Finding *finding_new(FindingKind kind, const char *stage, const char *format, ...) {
    Finding *finding = g_new(Finding, 1);
    va_list arguments;
    va_start(arguments, format);
    *finding = (Finding){.kind = kind,
                         .stage = stage,
                         .summary = g_strdup_vprintf(format, arguments),
                         .evidence = g_ptr_array_new_with_free_func(g_free)};
    va_end(arguments);
    return finding;
}

void finding_free(Finding *finding) {
    g_ptr_array_unref(finding->evidence);
    g_free(finding->summary);
    g_free(finding->next_step);
    g_free(finding);
}

void finding_add(Finding *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(finding->evidence, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

Finding *finding_advise(Finding *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_free(finding->next_step);
    finding->next_step = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return finding;
}

Finding *finding_quote_error(Finding *finding, const char *error) {
    const char *hint = g_strrstr(error, HINT_PREFIX);
    if (error[0] != '\0')
        finding_add(finding, "The error: %.*s", (int)(hint == NULL ? strlen(error) : (size_t)(hint - error)),
                    error);
    return hint == NULL ? finding : finding_advise(finding, "%s", hint + strlen(HINT_PREFIX));
}

const char *finding_verdict(const Finding *finding) {
    static const char *const verdicts[] = {
        [FINDING_HEALTHY] = "healthy",
        [FINDING_FINISHED] = "finished",
        [FINDING_PAUSED] = "paused",
        [FINDING_STARTING] = "starting",
        [FINDING_COPY] = "copy",
        [FINDING_SCAN] = "scan",
        [FINDING_SHARD_LOCK] = "shard_lock",
        [FINDING_SYNC_POINT] = "sync_point",
        [FINDING_SOURCE] = "source",
        [FINDING_PULLER] = "puller",
        [FINDING_STORE_DISK] = "store_disk",
        [FINDING_BARRIER] = "barrier",
        [FINDING_LOCKED_TABLE] = "locked_table",
        [FINDING_SLOW_TABLE] = "slow_table",
        [FINDING_SINK] = "sink",
        [FINDING_REDO] = "redo",
        [FINDING_VOLUME] = "volume",
        [FINDING_PROCESS] = "process",
        [FINDING_MOVING] = "moving",
        [FINDING_UNPLACED] = "not_placed",
        [FINDING_UNREACHABLE] = "unreachable",
        [FINDING_NO_LEASE] = "no_lease",
        [FINDING_FAILED] = "failed",
    };
    return verdicts[finding->kind];
}

const char *finding_severity(const Finding *finding) {
    if (finding->kind <= FINDING_FINISHED)
        return "ok";
    return finding->kind <= FINDING_SYNC_POINT ? "notice" : "problem";
}

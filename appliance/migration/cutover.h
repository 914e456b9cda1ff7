/* Makes the target ready to take the source's place. It is safe to run again. */
#pragma once

#include "appliance/migration/endpoints.h"
#include "appliance/migration/quiet.h"

typedef struct {
    uint64_t quiet_ms;
    uint64_t timeout_ms;
} CutoverOptions;

typedef struct {
    BinlogEnd end; /* Where the source stopped. */
    unsigned counters_raised;
    unsigned triggers;
    unsigned events;
    unsigned created;        /* Of those triggers and events, by this run. */
    GPtrArray *stranded;     /* The spans of those that could not be created as they are written. */
    char *absent_definers;   /* NULL for none. */
    const char *source_lock; /* The variable that would keep writers off the source; NULL if it is set. */
    bool needs_scheduler;    /* The target has enabled events, and does not run them. */
} CutoverReport;

/* After an error the target has none of the triggers and events that this run created, or the error says so.
 */
bool cutover_run(const Endpoints *endpoints, const CutoverOptions *options, CutoverReport *report,
                 GError **error);
/* Fails if the source has changed since that report. */
bool cutover_confirm(const Endpoints *endpoints, CutoverReport *report, GError **error);
void cutover_report_clear(CutoverReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CutoverReport, cutover_report_clear)

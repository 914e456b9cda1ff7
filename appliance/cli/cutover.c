/* ringfeed cutover */
#include "appliance/migration/cutover.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/endpoint_flags.h"
#include "appliance/migration/findings.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEFAULT_QUIET_MS = 2000,
    DEFAULT_TIMEOUT_MS = 60000,
    QUIET_MS_MIN = 100,
};

static const char summary[] =
    "Waits until the source is quiet and the target has its last change, carries the AUTO_INCREMENT\n"
    "counters over, and creates the source's triggers and events on the target. Safe to run again.";
static const char examples[] =
    "Examples:\n"
    "  ringfeed cutover\n"
    "  ringfeed cutover --data-dir /var/lib/ringfeed --quiet-for 10s --timeout 5m\n";

static void print_work(const Endpoints *endpoints, const CutoverReport *report) {
    printf("The source %s%sis quiet%s at %s:%" PRIu64 ", and the target has its last change.\n",
           endpoints->leg == NULL ? "" : endpoints->leg->source_id, endpoints->leg == NULL ? "" : " ",
           endpoints_are_filtered(endpoints) ? " in the changefeed's tables" : "", report->end.file,
           report->end.offset);
    printf("Raised %u AUTO_INCREMENT counter%s.\n", report->counters_raised, plural(report->counters_raised));
    if (!endpoints_have_fellows(endpoints))
        printf("The target has the source's %u trigger%s and %u event%s; %u created now.\n", report->triggers,
               plural(report->triggers), report->events, plural(report->events), report->created);
}

static void print_steps_for_source(const Endpoints *endpoints, const CutoverReport *report) {
    g_autofree char *source = endpoints->leg == NULL
                                  ? g_strdup("the source")
                                  : g_strconcat("the source ", endpoints->leg->source_id, NULL);
    for (guint i = 0; i < report->stranded->len; i++) {
        const char *span = report->stranded->pdata[i];
        if (endpoints_have_fellows(endpoints))
            printf("- If the target needs %s of %s, create it there once the changefeed has stopped.\n", span,
                   source);
        else
            printf(
                "- Create %s on the target yourself: it names something that is renamed or left out there.\n",
                span);
    }
    if (report->source_lock != NULL && endpoints_are_filtered(endpoints))
        printf("- Keep writers off these tables on %s, for example by revoking their privileges.\n", source);
    else if (report->source_lock != NULL)
        printf("- Keep writers off %s: run SET GLOBAL %s = ON there.\n", source, report->source_lock);
}

/* Triggers and events are created only where there is one source, so the first report tells of them all. */
static void print_next_steps(const GPtrArray *legs, const CutoverReport *reports) {
    const Endpoints *endpoints = legs->pdata[0];
    bool has_stranded = false;
    bool has_appliance = false;
    for (guint i = 0; i < legs->len; i++) {
        has_stranded |= reports[i].stranded->len > 0;
        has_appliance |= ((const Endpoints *)legs->pdata[i])->has_appliance;
    }
    printf("\nThe target is ready%s. Next:\n", has_stranded ? " but for some triggers or events" : "");
    for (guint i = 0; i < legs->len; i++)
        print_steps_for_source(legs->pdata[i], &reports[i]);
    if (has_appliance)
        printf("- Stop the changefeed. Until then a late write on the source still reaches the target%s.\n",
               reports->triggers > 0
                   ? ",\n  unless its table has a trigger: then it stops the changefeed, unapplied"
                   : "");
    if (reports->absent_definers != NULL)
        printf("- Create these definers on the target, or their triggers and events will fail: %s.\n",
               reports->absent_definers);
    if (reports->needs_scheduler)
        printf("- Let the events run: run SET GLOBAL event_scheduler = ON on the target.\n");
    printf("- Point the applications at %s:%u. Their accounts and grants were not copied.\n",
           endpoints->target->host, endpoints->target->port);
}

/* The sources take turns, so each must still be quiet when the last is done. */
static bool cut_over_each(const GPtrArray *legs, const CutoverOptions *options, CutoverReport *reports,
                          GError **error) {
    for (guint i = 0; i < legs->len; i++) {
        if (!cutover_run(legs->pdata[i], options, &reports[i], error))
            return endpoints_name_in_error(legs->pdata[i], error);
    }
    for (guint i = 0; i + 1 < legs->len; i++) {
        if (!cutover_confirm(legs->pdata[i], &reports[i], error))
            return endpoints_name_in_error(legs->pdata[i], error);
    }
    for (guint i = 0; i < legs->len; i++)
        print_work(legs->pdata[i], &reports[i]);
    print_next_steps(legs, reports);
    return true;
}

bool command_cutover(int argc, char **argv, GError **error) {
    g_autofree char *quiet_for = NULL;
    g_autofree char *timeout = NULL;
    const GOptionEntry entries[] = {
        OPTION_TEXT("quiet-for", quiet_for, "How long the source must log nothing (2s)", "TIME"),
        OPTION_TEXT("timeout", timeout, "Give up after waiting this long (60s)", "TIME"),
        {0},
    };
    g_autoptr(GPtrArray) legs =
        endpoint_flags_parse(argc, argv, &(EndpointUsage){summary, examples, entries, NULL}, error);
    CutoverOptions options = {.quiet_ms = DEFAULT_QUIET_MS, .timeout_ms = DEFAULT_TIMEOUT_MS};
    if (legs == NULL ||
        !options_duration_ms("--quiet-for", quiet_for, QUIET_MS_MIN, &options.quiet_ms, error) ||
        !options_duration_ms("--timeout", timeout, 1, &options.timeout_ms, error) ||
        !endpoint_flags_prepare_target(legs, error))
        return false;
    g_autofree CutoverReport *reports = g_new0(CutoverReport, legs->len);
    bool is_ready = cut_over_each(legs, &options, reports, error);
    for (guint i = 0; i < legs->len; i++)
        cutover_report_clear(&reports[i]);
    return is_ready;
}

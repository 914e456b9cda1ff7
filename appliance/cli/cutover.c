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
    printf("The source is quiet%s at %s:%" PRIu64 ", and the target has its last change.\n",
           endpoints_are_filtered(endpoints) ? " in the changefeed's tables" : "", report->end.file,
           report->end.offset);
    printf("Raised %u AUTO_INCREMENT counter%s.\n", report->counters_raised, plural(report->counters_raised));
    printf("The target has the source's %u trigger%s and %u event%s; %u created now.\n", report->triggers,
           plural(report->triggers), report->events, plural(report->events), report->created);
}

static void print_next_steps(const Endpoints *endpoints, const CutoverReport *report) {
    printf("\nThe target is ready%s. Next:\n",
           report->stranded->len > 0 ? " but for some triggers or events" : "");
    for (guint i = 0; i < report->stranded->len; i++)
        printf("- Create %s on the target yourself: it names something that is renamed or left out there.\n",
               (const char *)report->stranded->pdata[i]);
    if (report->source_lock != NULL && endpoints_are_filtered(endpoints))
        printf("- Keep writers off these tables on the source, for example by revoking their privileges.\n");
    else if (report->source_lock != NULL)
        printf("- Keep writers off the source: run SET GLOBAL %s = ON there.\n", report->source_lock);
    if (endpoints->has_appliance)
        printf("- Stop the changefeed. Until then a late write on the source still reaches the target%s.\n",
               report->triggers > 0
                   ? ",\n  unless its table has a trigger: then it stops the changefeed, unapplied"
                   : "");
    if (report->absent_definers != NULL)
        printf("- Create these definers on the target, or their triggers and events will fail: %s.\n",
               report->absent_definers);
    if (report->needs_scheduler)
        printf("- Let the events run: run SET GLOBAL event_scheduler = ON on the target.\n");
    printf("- Point the applications at %s:%u. Their accounts and grants were not copied.\n",
           endpoints->target->host, endpoints->target->port);
}

bool command_cutover(int argc, char **argv, GError **error) {
    g_autofree char *quiet_for = NULL;
    g_autofree char *timeout = NULL;
    const GOptionEntry entries[] = {
        {"quiet-for", 0, 0, G_OPTION_ARG_FILENAME, &quiet_for, "How long the source must log nothing (2s)",
         "TIME"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout, "Give up after waiting this long (60s)", "TIME"},
        {0},
    };
    g_autoptr(Endpoints) endpoints = endpoint_flags_parse(argc, argv, entries, summary, examples, error);
    CutoverOptions options = {.quiet_ms = DEFAULT_QUIET_MS, .timeout_ms = DEFAULT_TIMEOUT_MS};
    g_auto(CutoverReport) report = {0};
    if (endpoints == NULL || !endpoints_require_target(endpoints, error) ||
        !options_duration_ms("--quiet-for", quiet_for, QUIET_MS_MIN, &options.quiet_ms, error) ||
        !options_duration_ms("--timeout", timeout, 1, &options.timeout_ms, error) ||
        !endpoints_recall_config(endpoints, error) || !cutover_run(endpoints, &options, &report, error))
        return false;
    print_work(endpoints, &report);
    print_next_steps(endpoints, &report);
    return true;
}

/* ringfeed check */
#include "appliance/migration/check.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/endpoint_flags.h"

#include <stdio.h>

static const char summary[] =
    "Checks the servers and this machine for what would stop a migration. It changes nothing.";
static const char examples[] =
    "Examples:\n"
    "  ringfeed check --source mysql://feed:secret@db1:3306/ --sink-uri mysql://feed:secret@db2:3306/\n"
    "  ringfeed check --task task.yaml --source-config a.yaml --source-config b.yaml\n"
    "  ringfeed check --data-dir /var/lib/ringfeed\n";

static void print_finding(const Finding *finding) {
    static const char *const severities[] = {"ok", "warning", "FAILED"};
    g_auto(GStrv) lines = g_strsplit(finding->message, "\n", -1);
    printf("%-8s %-20s %s\n", severities[finding->severity], finding->subject, lines[0]);
    for (char **line = lines + 1; *line != NULL; line++)
        printf("%-29s %s\n", "", *line);
}

/* Prints them under the heading, which may be NULL, and moves them to `all`. */
static void report(const char *heading, Findings *findings, Findings *all) {
    if (heading != NULL && findings->len > 0)
        printf("%s%s\n", all->len == 0 ? "" : "\n", heading);
    for (guint i = 0; i < findings->len; i++)
        print_finding(findings->pdata[i]);
    g_ptr_array_extend_and_steal(all, findings);
}

static bool conclude(const Findings *findings, GError **error) {
    unsigned failures = findings_count(findings, FINDING_FAILURE);
    unsigned warnings = findings_count(findings, FINDING_WARNING);
    if (failures > 0)
        return fail(error, "%u check%s failed\nhint: Do what the hint under each says, then check again.",
                    failures, plural(failures));
    printf("\nNo check failed; %u warning%s.\n", warnings, plural(warnings));
    return true;
}

bool command_check(int argc, char **argv, GError **error) {
    g_autofree char *mode_name = NULL;
    Pb__Changefeed__Mode mode = PB__CHANGEFEED__MODE__ALL;
    const GOptionEntry entries[] = {
        OPTION_TEXT("mode", mode_name, "The mode that `ringfeed run` will get (all)", "MODE"),
        {0},
    };
    g_autoptr(GPtrArray) legs =
        endpoint_flags_parse(argc, argv, &(EndpointUsage){summary, examples, entries, &mode}, error);
    if (legs == NULL || !options_mode(mode_name, &mode, error))
        return false;
    g_autoptr(Findings) all = findings_new();
    for (guint i = 0; i < legs->len; i++) {
        Endpoints *endpoints = legs->pdata[i];
        g_autofree char *heading =
            endpoints->leg == NULL ? NULL : g_strdup_printf("Source %s:", endpoints->leg->source_id);
        endpoints_recall_config(endpoints, NULL); /* The checks report a target that does not answer. */
        report(heading, check_migration(endpoints, mode != PB__CHANGEFEED__MODE__INCREMENTAL, CHECK_IN_FULL),
               all);
    }
    report(legs->len > 1 ? "All sources:" : NULL, check_shards(legs, CHECK_IN_FULL), all);
    return conclude(all, error);
}

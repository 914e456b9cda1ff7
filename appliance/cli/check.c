/* ringfeed check */
#include "appliance/migration/check.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/endpoint_flags.h"

#include <stdio.h>

static const char summary[] =
    "Checks both servers and this machine for what would stop a migration. It changes nothing.";
static const char examples[] =
    "Examples:\n"
    "  ringfeed check --source mysql://feed:secret@db1:3306/ --sink-uri mysql://feed:secret@db2:3306/\n"
    "  ringfeed check --data-dir /var/lib/ringfeed\n";

static void print_finding(const Finding *finding) {
    static const char *const severities[] = {"ok", "warning", "FAILED"};
    g_auto(GStrv) lines = g_strsplit(finding->message, "\n", -1);
    printf("%-8s %-20s %s\n", severities[finding->severity], finding->subject, lines[0]);
    for (char **line = lines + 1; *line != NULL; line++)
        printf("%-29s %s\n", "", *line);
}

static bool report(const Findings *findings, GError **error) {
    for (guint i = 0; i < findings->len; i++)
        print_finding(findings->pdata[i]);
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
    const GOptionEntry entries[] = {
        {"mode", 0, 0, G_OPTION_ARG_FILENAME, &mode_name, "The mode that `ringfeed run` will get (all)",
         "MODE"},
        {0},
    };
    g_autoptr(Endpoints) endpoints = endpoint_flags_parse(argc, argv, entries, summary, examples, error);
    Pb__Changefeed__Mode mode = PB__CHANGEFEED__MODE__ALL;
    if (endpoints == NULL || !options_mode(mode_name, &mode, error))
        return false;
    endpoints_recall_config(endpoints, NULL); /* The checks report a target that does not answer. */
    g_autoptr(Findings) findings =
        check_migration(endpoints, mode != PB__CHANGEFEED__MODE__INCREMENTAL, CHECK_IN_FULL);
    return report(findings, error);
}

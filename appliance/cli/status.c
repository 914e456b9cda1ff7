/* ringfeed status */
#include "appliance/cli/changefeed.h"
#include "appliance/cli/client_flags.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/options.h"
#include "appliance/cli/terminal_text.h"
#include "appliance/runtime/log.h"

#include <stdio.h>

enum {
    ANSWER_LIMIT_S = 5,
    SOURCE_INDENT = 2,
};

static void print_processes(const json_t *processes) {
    printf("%-12s %8s %9s\n", "ROLE", "PID", "RESTARTS");
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        long long pid = json_number_at(process, "pid");
        g_autofree char *pid_text = pid == 0 ? g_strdup("down") : g_strdup_printf("%lld", pid);
        printf("%-12s %8s %9lld\n", json_text_at(process, "role"), pid_text,
               json_number_at(process, "restarts"));
    }
}

/* Or one of its sources, indented. */
static char *describe_checkpoint(const json_t *checkpoint) {
    if (!json_is_object(checkpoint))
        return g_strdup("-");
    if (json_object_get(checkpoint, "tso") != NULL)
        return g_strdup(json_text_at(checkpoint, "tso"));
    return g_strdup_printf("%s:%lld", json_text_at(checkpoint, "file"), json_number_at(checkpoint, "offset"));
}

static void print_changefeed(const json_t *changefeed, int indent, int id_width) {
    const json_t *checkpoint = json_object_get(changefeed, "checkpoint");
    const json_t *memory = json_object_get(changefeed, "memory");
    const json_t *copy = json_object_get(changefeed, "copy");
    g_autofree char *place = describe_checkpoint(checkpoint);
    g_autofree char *use = g_strdup_printf("%lld/%lld MiB", json_number_at(memory, "pending") >> 20,
                                           json_number_at(memory, "quota") >> 20);
    printf("%*s%-*s %-9s %7.1f s  %-26s %10lld %13s %9lld %7lld\n", indent, "", id_width - indent,
           json_text_at(changefeed, "id"), json_text_at(changefeed, "state"),
           (double)json_number_at(changefeed, "lag_ms") / 1000, place, json_number_at(changefeed, "rows"),
           use, json_number_at(memory, "releases"), json_number_at(memory, "resets"));
    if (json_object_get(changefeed, "sources") != NULL)
        return;
    if (json_is_object(copy))
        printf("  copying: %lld of about %lld rows, %lld tables left\n", json_number_at(copy, "rows_copied"),
               json_number_at(copy, "rows_expected"), json_number_at(copy, "tables_left"));
    g_autofree char *error = g_strdup(json_text_at(changefeed, "error"));
    if (error[0] != '\0')
        printf("  %s\n", log_make_printable(error));
}

static int widest_id(const json_t *list) {
    int width = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        width = MAX(width, (int)strlen(json_text_at(json_array_get(list, i), "id")));
    return width;
}

static void print_table(const json_t *status) {
    const json_t *changefeeds = json_object_get(status, "changefeeds");
    int id_width = MAX((int)strlen("CHANGEFEED"), widest_id(changefeeds));
    for (size_t i = 0; i < json_array_size(changefeeds); i++)
        id_width = MAX(id_width,
                       SOURCE_INDENT + widest_id(json_object_get(json_array_get(changefeeds, i), "sources")));
    printf("%-*s %-9s %9s  %-26s %10s %13s %9s %7s\n", id_width, "CHANGEFEED", "STATE", "LAG", "CHECKPOINT",
           "ROWS", "MEMORY", "RELEASES", "RESETS");
    for (size_t i = 0; i < json_array_size(changefeeds); i++) {
        const json_t *sources = json_object_get(json_array_get(changefeeds, i), "sources");
        print_changefeed(json_array_get(changefeeds, i), 0, id_width);
        for (size_t number = 0; number < json_array_size(sources); number++)
            print_changefeed(json_array_get(sources, number), SOURCE_INDENT, id_width);
    }
    printf("\n");
    print_processes(json_object_get(status, "processes"));
    printf("\nThe rings are in %s pages.\n", json_text_at(status, "pages"));
    const char *trouble = json_text_at(status, "cluster_error");
    g_autofree char *line = g_strndup(trouble, strcspn(trouble, "\n"));
    g_autofree char *safe = terminal_safe(line);
    if (safe[0] != '\0')
        printf("The changefeeds may be out of date or missing, because %s\n", safe);
}

bool command_status(int argc, char **argv, GError **error) {
    gboolean as_json = false;
    const GOptionEntry entries[] = {OPTION_SWITCH("json", as_json, "Print JSON instead of a table"), {0}};
    ApiClient client;
    if (!client_flags_parse(
            argc, argv, entries, "Shows the changefeeds and the processes of a running appliance.",
            "Examples:\n  ringfeed status\n  ringfeed status --data-dir /var/lib/ringfeed --json\n", &client,
            error))
        return false;
    g_autoptr(json_t) status =
        api_client_call(&client, "GET", "/api/v2/appliance", NULL, ANSWER_LIMIT_S, error);
    if (status == NULL)
        return false;
    changefeed_warn_of_all(status);
    if (as_json) {
        json_dumpf(status, stdout, JSON_INDENT(2));
        printf("\n");
    } else {
        print_table(status);
    }
    return true;
}

/* ringfeed diagnose */
#include "appliance/cli/client_flags.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/diagnosis_text.h"
#include "appliance/cli/options.h"
#include "appliance/cli/terminal_text.h"
#include "appliance/runtime/figures.h"

#include <stdio.h>

enum {
    ANSWER_LIMIT_S = 5,
    TEXT_WIDTH = 100,
};

static void print_heading(const json_t *diagnosis) {
    g_autofree char *heading =
        g_strdup_printf("%s: %s (checkpoint lag %s, resolved lag %s)", json_text_at(diagnosis, "id"),
                        json_text_at(diagnosis, "verdict"),
                        figure_duration((double)json_number_at(diagnosis, "checkpoint_lag_ms")).text,
                        figure_duration((double)json_number_at(diagnosis, "resolved_lag_ms")).text);
    g_autofree char *safe = terminal_safe(heading);
    puts(safe);
}

/* Among many, those that are well get one line each. */
static void print_diagnoses(const json_t *items) {
    size_t count = json_array_size(items);
    if (count == 0)
        puts("There is no changefeed. `ringfeed changefeed create` adds one.");
    for (size_t i = 0; i < count; i++) {
        const json_t *diagnosis = json_array_get(items, i);
        print_heading(diagnosis);
        if (count > 1 && g_str_equal(json_text_at(diagnosis, "severity"), "ok"))
            continue;
        g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
        diagnosis_add_lines(lines, diagnosis, TEXT_WIDTH);
        for (guint line = 0; line < lines->len; line++)
            puts(lines->pdata[line]);
        if (i + 1 < count)
            puts("");
    }
}

bool command_diagnose(int argc, char **argv, GError **error) {
    ApiClient client = {0};
    g_autofree char *id = NULL;
    gboolean as_json = false;
    const GOptionEntry entries[] = {
        {"changefeed-id", 'c', 0, G_OPTION_ARG_FILENAME, &id, "Only this changefeed", "ID"},
        OPTION_SWITCH("json", as_json, "Print JSON instead of text"),
        {0},
    };
    if (!client_flags_parse(argc, argv, entries,
                            "Names each changefeed's bottleneck, the evidence and the next step.",
                            "Examples:\n  ringfeed diagnose --data-dir /var/lib/ringfeed\n"
                            "  ringfeed diagnose --server http://127.0.0.1:8300 -c orders --json\n",
                            &client, error))
        return false;
    g_autofree char *escaped = g_uri_escape_string(id == NULL ? "" : id, NULL, false);
    g_autofree char *target = g_strconcat("/api/v2/diagnosis?changefeed=", escaped, NULL);
    g_autoptr(json_t) answer = api_client_call(&client, "GET", target, NULL, ANSWER_LIMIT_S, error);
    if (answer == NULL)
        return false;
    if (as_json) {
        json_dumpf(answer, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        puts("");
    } else {
        print_diagnoses(json_object_get(answer, "items"));
    }
    return true;
}

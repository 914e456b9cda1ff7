/* ringfeed capture list, and drain */
#include "appliance/cli/changefeed.h"
#include "appliance/cli/client_flags.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/options.h"
#include "appliance/cli/terminal_text.h"

#include <stdio.h>

enum {
    CALL_LIMIT_S = 30,
    POLL_INTERVAL_US = 100000,
    GUESTS_ARRIVE_US = 2000000, /* After a handover, or after their link has broken. */
    DEFAULT_DRAIN_LIMIT_MS = 600000,
};

/* TiCDC's command has hyphens where its API has underscores. */
static json_t *with_hyphens(json_t *item) {
    json_t *shown = json_object();
    for (void *next = json_object_iter(item); next != NULL; next = json_object_iter_next(item, next)) {
        g_autofree char *name = g_strdelimit(g_strdup(json_object_iter_key(next)), "_", '-');
        json_object_set(shown, name, json_object_iter_value(next));
    }
    return shown;
}

static bool list(int argc, char **argv, GError **error) {
    ApiClient client;
    if (!client_flags_parse(argc, argv, (GOptionEntry[]){{0}}, "Lists the appliances of a cluster, as JSON.",
                            "Examples:\n  ringfeed capture list\n", &client, error))
        return false;
    g_autoptr(json_t) answer = api_client_call(&client, "GET", "/api/v2/captures", NULL, CALL_LIMIT_S, error);
    if (answer == NULL)
        return false;
    const json_t *items = json_object_get(answer, "items");
    g_autoptr(json_t) shown = json_array();
    for (size_t i = 0; i < json_array_size(items); i++)
        json_array_append_new(shown, with_hyphens(json_array_get(items, i)));
    changefeed_print("", shown, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    return true;
}

/* Only the appliance itself knows of the tables that it applies for others. */
static bool is_empty(const json_t *capture) {
    return json_number_at(capture, "changefeed_count") == 0 &&
           json_object_get(capture, "deputy_table_count") != NULL &&
           json_number_at(capture, "deputy_table_count") == 0;
}

/* `capture` may be NULL. */
static bool fail_unfinished(const json_t *capture, GError **error) {
    if (capture != NULL && is_empty(capture) && json_number_at(capture, "guest_count") > 0)
        return fail(error, "the appliance has no work, but others still read a backlog from its store\nhint: "
                           "Wait for them. If it is stopped now, they need the source to have that backlog.");
    return fail(error, "the appliance goes on draining, but is not known to be empty yet\nhint: "
                       "`ringfeed diagnose` says what its changefeeds wait for.");
}

static bool await_empty(const ApiClient *client, const char *target, uint64_t limit_ms, GError **error) {
    int64_t started_us = g_get_monotonic_time();
    int64_t busy_us = started_us;
    for (;; g_usleep(POLL_INTERVAL_US)) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(json_t) capture = api_client_call(client, "GET", target, NULL, CALL_LIMIT_S, &cause);
        if (capture == NULL && !error_is(cause, RF_ERROR_PASSING)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        if (capture != NULL && !json_is_true(json_object_get(capture, "is_draining")))
            return fail(error, "the drain was undone, or the appliance was restarted\nhint: Drain it again.");
        int64_t now_us = g_get_monotonic_time();
        if (capture == NULL || !is_empty(capture) || json_number_at(capture, "guest_count") > 0)
            busy_us = now_us;
        else if (now_us - busy_us >= GUESTS_ARRIVE_US)
            return true;
        if ((uint64_t)(now_us - started_us) / 1000 >= limit_ms)
            return fail_unfinished(capture, error);
    }
}

typedef struct {
    ApiClient client;
    char *id;
    char *timeout;
    gboolean undoes;
    gboolean skips_wait;
} DrainFlags;

static bool parse_drain(int argc, char **argv, DrainFlags *flags, GError **error) {
    const GOptionEntry entries[] = {
        OPTION_TEXT("capture-id", flags->id, "The appliance's id or address, from `ringfeed capture list`",
                    "ID"),
        OPTION_SWITCH("undo", flags->undoes, "Let it take work again"),
        OPTION_SWITCH("no-wait", flags->skips_wait, "Do not wait until it is empty"),
        OPTION_TEXT("timeout", flags->timeout, "How long to wait (default: 10m)", "DURATION"),
        {0},
    };
    if (!client_flags_parse(
            argc, argv, entries,
            "Moves an appliance's changefeeds and tables to the others, and gives it none until\n"
            "this is undone or it is restarted.",
            "Examples:\n  ringfeed capture drain --capture-id 10.0.0.2:8300\n", &flags->client, error))
        return false;
    return (flags->id != NULL && flags->id[0] != '\0') ||
           fail(error,
                "`ringfeed capture drain` needs --capture-id\nhint: `ringfeed capture list` shows them.");
}

static bool drain(int argc, char **argv, GError **error) {
    static DrainFlags flags; /* Its texts live as long as the process. */
    uint64_t limit_ms = DEFAULT_DRAIN_LIMIT_MS;
    if (!parse_drain(argc, argv, &flags, error) ||
        !options_duration_ms("--timeout", flags.timeout, 1, &limit_ms, error))
        return false;
    g_autofree char *escaped = g_uri_escape_string(flags.id, NULL, false);
    g_autofree char *capture = g_strconcat("/api/v2/captures/", escaped, NULL);
    g_autofree char *target = g_strconcat(capture, "/drain", NULL);
    g_autoptr(json_t) answer =
        api_client_call(&flags.client, flags.undoes ? "DELETE" : "POST", target, NULL, CALL_LIMIT_S, error);
    bool waits = !flags.undoes && !flags.skips_wait;
    if (answer == NULL || (waits && !await_empty(&flags.client, capture, limit_ms, error)))
        return false;
    g_autofree char *name = terminal_safe(flags.id);
    if (flags.undoes)
        printf("Appliance %s takes work again.\n", name);
    else
        printf("Appliance %s is %s.\n", name, waits ? "drained, and can be stopped" : "draining");
    return true;
}

bool command_capture(int argc, char **argv, GError **error) {
    static const Command commands[] = {
        {"list", list, "List the appliances"},
        {"drain", drain, "Move one's work to the others, or undo that"},
        {0},
    };
    static const CommandGroup group = {
        .summary = "Shows and drains the appliances of a cluster.",
        .examples = "  ringfeed capture list\n",
        .commands = commands,
    };
    return commands_run_group(&group, argc, argv, error);
}

/* ringfeed top */
#include "appliance/cli/client_flags.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/options.h"
#include "appliance/cli/terminal.h"
#include "appliance/cli/top_screen.h"

#include <stdio.h>

enum {
    ANSWER_LIMIT_S = 2,
    INTERVAL_MS = 1000,
    INTERVAL_MIN_MS = 100,
    REPORT_COLUMNS = 120,
    PAGE_STEPS = 10,
};

typedef struct {
    ApiClient client;
    json_t *pipeline; /* The last answer. */
    char *chosen_id;
    char *trouble;
} Top;

static void top_clear(Top *top) {
    json_decref(top->pipeline);
    g_free(top->chosen_id);
    g_free(top->trouble);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Top, top_clear)

static bool fetch(Top *top, GError **error) {
    g_autofree char *id = g_uri_escape_string(top->chosen_id == NULL ? "" : top->chosen_id, NULL, false);
    g_autofree char *target = g_strconcat("/api/v2/pipeline?history=", id, NULL);
    json_t *pipeline = api_client_call(&top->client, "GET", target, NULL, ANSWER_LIMIT_S, error);
    if (pipeline == NULL)
        return false;
    json_decref(top->pipeline);
    top->pipeline = pipeline;
    return true;
}

/* An appliance that restarts is no reason to leave. */
static void refresh(Top *top) {
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&top->trouble, g_free);
    if (!fetch(top, &error))
        top->trouble = g_strndup(error->message, strcspn(error->message, "\n"));
}

static bool locale_is_utf8(void) {
    for (const char *const *name = (const char *const[]){"LC_ALL", "LC_CTYPE", "LANG", NULL}; *name != NULL;
         name++) {
        const char *locale = g_getenv(*name);
        if (locale != NULL && locale[0] != '\0')
            return g_regex_match_simple("utf-?8", locale, G_REGEX_CASELESS, 0);
    }
    return false;
}

static void print_report(const Top *top) {
    TopView view = {.columns = REPORT_COLUMNS, .has_utf8 = locale_is_utf8(), .chosen_id = top->chosen_id};
    g_autoptr(GPtrArray) lines = top_screen_lines(top->pipeline, &view);
    for (guint i = 0; i < lines->len; i++)
        puts(lines->pdata[i]);
}

static void draw(const Top *top) {
    const char *no_color = g_getenv("NO_COLOR");
    TopView view = {.has_color = no_color == NULL || no_color[0] == '\0',
                    .has_utf8 = locale_is_utf8(),
                    .chosen_id = top->chosen_id,
                    .trouble = top->trouble};
    terminal_size(&view.columns, &view.rows);
    g_autoptr(GPtrArray) lines = top_screen_lines(top->pipeline, &view);
    terminal_draw(lines);
}

static void choose(Top *top, TerminalEvent key) {
    static const int steps[] = {[TERMINAL_UP] = -1,
                                [TERMINAL_DOWN] = 1,
                                [TERMINAL_PAGE_UP] = -PAGE_STEPS,
                                [TERMINAL_PAGE_DOWN] = PAGE_STEPS};
    g_autofree char *old_id = top->chosen_id;
    top->chosen_id = g_strdup(top_screen_neighbour(top->pipeline, old_id, steps[key]));
}

static bool watch(Top *top, uint64_t interval_ms, GError **error) {
    Terminal terminal;
    if (!terminal_take(&terminal, error))
        return false;
    int64_t interval_us = (int64_t)MIN(interval_ms, INT_MAX) * 1000;
    int64_t due_us = g_get_monotonic_time() + interval_us;
    for (TerminalEvent event = TERMINAL_REDRAW; event != TERMINAL_QUIT;
         event = terminal_next_event(&terminal, due_us)) {
        if (event >= TERMINAL_UP)
            choose(top, event);
        if (event == TERMINAL_TIME_UP) {
            refresh(top);
            due_us = g_get_monotonic_time() + interval_us;
        }
        draw(top);
    }
    terminal_give_back(&terminal);
    return true;
}

bool command_top(int argc, char **argv, GError **error) {
    g_auto(Top) top = {0};
    g_autofree char *interval = NULL;
    gboolean once = false;
    const GOptionEntry entries[] = {
        OPTION_TEXT("interval", interval, "Time between refreshes (1s)", "DURATION"),
        OPTION_SWITCH("once", once, "Print one screen and leave, as it does without a terminal"),
        {0},
    };
    uint64_t interval_ms = INTERVAL_MS;
    if (!client_flags_parse(argc, argv, entries,
                            "Shows each stage's rate and fill, and each changefeed's lag, live.",
                            "Examples:\n  ringfeed top --data-dir /var/lib/ringfeed\n"
                            "  ringfeed top --server http://127.0.0.1:8300 --once\n",
                            &top.client, error) ||
        !options_duration_ms("--interval", interval, INTERVAL_MIN_MS, &interval_ms, error) ||
        !fetch(&top, error))
        return false;
    if (!once && terminal_is_usable())
        return watch(&top, interval_ms, error);
    print_report(&top);
    return true;
}

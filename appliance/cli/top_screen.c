#include "appliance/cli/top_screen.h"

#include "appliance/cli/api_client.h"
#include "appliance/cli/diagnosis_text.h"
#include "appliance/cli/terminal_text.h"
#include "appliance/runtime/figures.h"

#include <math.h>
#include <stdint.h>

#define BOLD "1"
#define FAINT "2"
#define INVERSE "7"
#define RED "31"
#define YELLOW "33"

enum {
    BAR_COLUMNS = 20,
    ID_COLUMNS_MIN = 10,
    ID_COLUMNS_MAX = 32,
    FIGURES_COLUMNS = 62, /* Of a changefeed's line, without its id and its slowest table. */
    LIST_ROWS_MIN = 3,
    FRAME_ROWS = 3, /* The list's head, the gap below it, and the line of keys. */
    CHART_TEXT_COLUMNS = 34,
    CHART_TOP_MIN_MS = 3000,
};

typedef struct {
    const TopView *view;
    GPtrArray *lines;
} Screen;

G_GNUC_PRINTF(3, 4) static void add_line(const Screen *screen, const char *color, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strchomp(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    g_autofree char *line = g_strchomp(terminal_fit(text, screen->view->columns));
    bool is_colored = color != NULL && screen->view->has_color;
    g_ptr_array_add(screen->lines,
                    is_colored ? g_strdup_printf("\033[%sm%s\033[0m", color, line) : g_strdup(line));
}

static double real_at(const json_t *object, const char *name) {
    return json_number_value(json_object_get(object, name));
}

static bool has_text(const json_t *object, const char *name, const char *text) {
    return g_str_equal(json_text_at(object, name), text);
}

static const char *color_of(const json_t *feed) {
    if (has_text(feed, "severity", "problem"))
        return RED;
    return has_text(feed, "severity", "notice") ? YELLOW : NULL;
}

static size_t place_of(const json_t *feeds, const char *id) {
    for (size_t i = 0; id != NULL && i < json_array_size(feeds); i++) {
        if (has_text(json_array_get(feeds, i), "id", id))
            return i;
    }
    return 0;
}

const char *top_screen_neighbour(const json_t *pipeline, const char *chosen_id, int steps) {
    const json_t *feeds = json_object_get(pipeline, "changefeeds");
    long last = (long)json_array_size(feeds) - 1;
    long place = (long)place_of(feeds, chosen_id) + steps;
    return last < 0 ? NULL : json_text_at(json_array_get(feeds, (size_t)CLAMP(place, 0, last)), "id");
}

static void add_header(const Screen *screen, const json_t *pipeline, const json_t *feeds) {
    size_t problems = 0;
    for (size_t i = 0; i < json_array_size(feeds); i++)
        problems += has_text(json_array_get(feeds, i), "severity", "problem");
    add_line(screen, BOLD, "ringfeed %s   changefeeds %zu   in trouble %zu   streams %lld   restarts %lld",
             json_text_at(pipeline, "version"), json_array_size(feeds), problems,
             json_number_at(pipeline, "streams"), json_number_at(pipeline, "restarts"));
    if (screen->view->trouble != NULL)
        add_line(screen, RED ";" BOLD, "These figures are old: %s", screen->view->trouble);
    else
        add_line(screen, NULL, " ");
}

static char *fill_text(const json_t *stage) {
    if (!json_is_number(json_object_get(stage, "fill")))
        return g_strdup("");
    double fill = CLAMP(real_at(stage, "fill"), 0, 1);
    char bar[BAR_COLUMNS + 1] = {0};
    for (int i = 0; i < BAR_COLUMNS; i++)
        bar[i] = i < lround(fill * BAR_COLUMNS) ? '#' : '.';
    return g_strdup_printf("[%s] %4s %s", bar, figure_percent(fill).text, json_text_at(stage, "fill_of"));
}

static void add_stage(const Screen *screen, const json_t *stage, const json_t *chosen) {
    double rate = real_at(stage, "per_second");
    g_autofree char *rate_text =
        has_text(stage, "unit", "bytes")
            ? g_strdup_printf("%s/s", figure_bytes(rate).text)
            : g_strdup_printf("%s %s/s", figure_count(rate).text, json_text_at(stage, "unit"));
    g_autofree char *fill = fill_text(stage);
    bool is_bottleneck = has_text(chosen, "stage", json_text_at(stage, "name"));
    add_line(screen, is_bottleneck ? color_of(chosen) : NULL, "%-9s %14s  %-45s %s",
             json_text_at(stage, "name"), rate_text, fill, is_bottleneck ? "< limit" : "");
}

static unsigned id_columns(const json_t *feeds, unsigned screen_columns) {
    size_t longest = 0;
    for (size_t i = 0; i < json_array_size(feeds); i++)
        longest = MAX(longest, strlen(json_text_at(json_array_get(feeds, i), "id")));
    size_t room = MAX(screen_columns, FIGURES_COLUMNS) - FIGURES_COLUMNS;
    return (unsigned)CLAMP(MIN(longest, room), ID_COLUMNS_MIN, ID_COLUMNS_MAX);
}

static void add_changefeed(const Screen *screen, const json_t *feed, unsigned id_width, bool is_chosen) {
    g_autofree char *id = terminal_fit(json_text_at(feed, "id"), id_width);
    add_line(screen, color_of(feed), "%c %s %-12s %11s %11s %7s %5s %5s  %s", is_chosen ? '>' : ' ', id,
             json_text_at(feed, "verdict"), figure_duration(real_at(feed, "checkpoint_lag_ms")).text,
             figure_duration(real_at(feed, "resolved_lag_ms")).text,
             figure_count(real_at(feed, "rows_per_second")).text,
             figure_percent(real_at(feed, "quota_fill")).text,
             figure_percent(real_at(feed, "worker_busy_ratio")).text, json_text_at(feed, "slowest_table"));
}

/* The page of the list that has the chosen one. */
static void add_list(const Screen *screen, const json_t *feeds, size_t chosen, size_t page_rows) {
    unsigned id_width = id_columns(feeds, screen->view->columns);
    size_t first = chosen - chosen % page_rows;
    add_line(screen, INVERSE, "  %-*s %-12s %11s %11s %7s %5s %5s  %s", (int)id_width, "CHANGEFEED",
             "VERDICT", "LAG", "RESOLVED", "ROWS/S", "QUOTA", "BUSY", "SLOWEST");
    for (size_t i = first; i < MIN(first + page_rows, json_array_size(feeds)); i++)
        add_changefeed(screen, json_array_get(feeds, i), id_width, i == chosen);
}

static void add_chart(const Screen *screen, const json_t *lags) {
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    size_t count = json_array_size(lags);
    size_t first = count - MIN(count, MAX(screen->view->columns, CHART_TEXT_COLUMNS) - CHART_TEXT_COLUMNS);
    double peak_ms = 0;
    for (size_t i = first; i < count; i++)
        peak_ms = MAX(peak_ms, json_number_value(json_array_get(lags, i)));
    g_autoptr(GString) chart = g_string_new(NULL);
    for (size_t i = first; i < count; i++) {
        double share = MAX(json_number_value(json_array_get(lags, i)), 0) / MAX(peak_ms, CHART_TOP_MIN_MS);
        long level = lround(share * (G_N_ELEMENTS(blocks) - 1));
        g_string_append(chart, screen->view->has_utf8 ? blocks[level] : marks[level]);
    }
    if (chart->len > 0)
        add_line(screen, NULL, "  Lag by second %s peak %s", chart->str, figure_duration(peak_ms).text);
}

static GPtrArray *detail_lines(const TopView *view, const json_t *chosen, const json_t *history) {
    Screen detail = {view, g_ptr_array_new_with_free_func(g_free)};
    if (chosen == NULL) {
        add_line(&detail, NULL, "There is no changefeed. `ringfeed changefeed create` adds one.");
        return detail.lines;
    }
    add_line(&detail, BOLD, "%s: %s", json_text_at(chosen, "id"), json_text_at(chosen, "verdict"));
    g_autoptr(GPtrArray) diagnosis = g_ptr_array_new_with_free_func(g_free);
    diagnosis_add_lines(diagnosis, chosen, view->columns);
    for (guint i = 0; i < diagnosis->len; i++)
        add_line(&detail, NULL, "%s", (const char *)diagnosis->pdata[i]);
    if (has_text(history, "id", json_text_at(chosen, "id")))
        add_chart(&detail, json_object_get(history, "checkpoint_lag_ms"));
    return detail.lines;
}

static void add_keys(const Screen *screen, size_t chosen, size_t count) {
    guint above = screen->view->rows - 1;
    while (screen->lines->len < above)
        add_line(screen, NULL, " ");
    g_ptr_array_set_size(screen->lines, (gint)above);
    add_line(screen, FAINT, "q quit   up/down, j/k choose a changefeed   %zu of %zu", MIN(chosen + 1, count),
             count);
}

GPtrArray *top_screen_lines(const json_t *pipeline, const TopView *view) {
    Screen screen = {view, g_ptr_array_new_with_free_func(g_free)};
    const json_t *feeds = json_object_get(pipeline, "changefeeds");
    const json_t *stages = json_object_get(pipeline, "stages");
    size_t place = place_of(feeds, view->chosen_id);
    const json_t *chosen = json_array_get(feeds, place);
    add_header(&screen, pipeline, feeds);
    for (size_t i = 0; i < json_array_size(stages); i++)
        add_stage(&screen, json_array_get(stages, i), chosen);
    add_line(&screen, NULL, " ");

    GPtrArray *detail = detail_lines(view, chosen, json_object_get(pipeline, "history"));
    size_t taken = screen.lines->len + detail->len + FRAME_ROWS;
    size_t room = view->rows == 0 ? SIZE_MAX / 2 : MAX(view->rows, taken + LIST_ROWS_MIN) - taken;
    add_list(&screen, feeds, place, room);
    add_line(&screen, NULL, " ");
    g_ptr_array_extend_and_steal(screen.lines, detail);
    if (view->rows != 0)
        add_keys(&screen, place, json_array_size(feeds));
    return screen.lines;
}

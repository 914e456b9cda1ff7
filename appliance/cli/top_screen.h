/* One screen of `ringfeed top`, drawn from an answer of /api/v2/pipeline. Pure. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef struct {
    unsigned columns;
    unsigned rows; /* 0 for a report of any length, without the line of keys. */
    bool has_color;
    bool has_utf8;
    const char *chosen_id; /* NULL for the first changefeed. */
    const char *trouble;   /* Why the answer is an old one, or NULL. */
} TopView;

/* The lines, none wider than the screen. The only escapes in them are colours. */
GPtrArray *top_screen_lines(const json_t *pipeline, const TopView *view);

/* The id of the changefeed that stands `steps` after the chosen one, within the list; NULL if there is none.
 */
const char *top_screen_neighbour(const json_t *pipeline, const char *chosen_id, int steps);

/* A changefeed's diagnosis, as `ringfeed diagnose` and `ringfeed top` word it. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Adds safe lines of at most `width` columns: the summary, the evidence and the next step. */
void diagnosis_add_lines(GPtrArray *lines, const json_t *diagnosis, unsigned width);

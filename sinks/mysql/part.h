/* A window's rows, each with its plan, in the order in which they are written. */
#pragma once

#include "sinks/mysql/writer.h"

/* Where a window's changes lie among the session's. */
typedef struct {
    Window *window;
    size_t first;
    size_t count;
    bool is_transactional;
    bool has_shards; /* Some go to a shared table. */
} Part;

static inline Change *changes_of(Session *session, const Part *part) {
    return (Change *)(void *)session->changes.data + part->first;
}

/* Appends the window's changes to the session's. */
bool part_plan(Session *session, Window *window, Part *part, GError **error);
/* Drops the changes that lanes have committed. */
void part_leave_out_applied(Session *session, Part *part);

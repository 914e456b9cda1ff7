/* Writing one large window of one table over several connections at once. */
#pragma once

#include "sinks/mysql/writer.h"

/* The further sessions that lanes run on, shared by all of a sink's workers. */
LaneSessions *lane_sessions_new(void);
void lane_sessions_free(LaneSessions *sessions);
/* Call it now and then. */
void lane_sessions_close_unused(LaneSessions *sessions);

/* Commits as many of the changes as it can, and lists them in meta_lanes.h; it may be none. The caller then
 * writes the rest and moves the progress, as for any window. So a lane that is refused is no error here: the
 * caller meets the same refusal, and can pinpoint it. Not inside a transaction. */
bool write_lanes(Session *session, Window *window, const Change *changes, size_t count, GError **error);

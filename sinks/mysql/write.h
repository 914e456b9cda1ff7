#pragma once

#include "sinks/sink.h"

/* The sink's `write`: the windows' progress and rows in one transaction. */
bool write_windows(void *session, Window *const *windows, size_t count, bool commit, GError **error);

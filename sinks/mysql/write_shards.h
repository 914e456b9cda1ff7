/* Rows for a table that other shards write to and alter at the same time. */
#pragma once

#include "sinks/mysql/writer.h"

/* As write_changes. If a shared table is not as it was planned for, it fails with RF_ERROR_LOCKED, and the
 * plan is made anew at the next try. */
bool write_shards(Writer *writer, const Change *changes, size_t count, GError **error);

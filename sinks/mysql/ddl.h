#pragma once

#include "sinks/sink.h"

/* The sink's `run_ddl`: runs the statement unless it has run before. */
bool ddl_run(void *session, DdlWork *work, GError **error);
bool ddl_list_tables(void *session, const char *database, GPtrArray *tables, GError **error);

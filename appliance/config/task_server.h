#pragma once

#include "appliance/config/task_file.h"

/* A new mysql:// URI for a task's `target-database` or a source's `from`. */
char *task_server_uri(const TaskFile *file, const Node *server, GError **error);

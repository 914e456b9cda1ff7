/* Each turns one of DM's rules into a new entry of a `replica_config`. */
#pragma once

#include "appliance/config/task_file.h"

/* For sink.dispatchers */
json_t *task_route(const Node *route);
/* For filter.event_filters */
json_t *task_filter(const TaskFile *file, const Node *filter);
json_t *task_expression_filter(const Node *filter);

bool task_event_check(const char *name, GError **error);

/* One of a task's `mysql-instances`, with the rules that it names, as a configuration. */
#pragma once

#include "appliance/config/config.h"
#include "appliance/config/task_file.h"

typedef struct {
    const TaskFile *task;
    const TaskFile *source;
    const Node *node;
    bool copies;      /* The task's mode begins with a copy. */
    GHashTable *used; /* Gains the nodes of the rules that it names. */
} TaskInstance;

/* What holds for all the instances. */
Pb__Config *task_common_config(const TaskFile *task, GError **error);
Pb__Config *task_instance_config(const TaskInstance *instance, GError **error);

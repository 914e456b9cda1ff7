#include "appliance/config/task.h"

Pb__Changefeed *config_read_task(const char *task_path, const char *const *source_paths, GPtrArray *warnings,
                                 GError **error) {
    (void)task_path, (void)source_paths, (void)warnings;
    fail(error, "this build cannot read DM's files\nhint: Give --source ID=URI.");
    return NULL;
}

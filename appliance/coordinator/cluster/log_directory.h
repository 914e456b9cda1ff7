/* What the log coordinator has been told of every store, and its choice among them. Pure. */
#pragma once

#include "proto/message.h"

enum {
    LOG_REPORT_LIFE_MS = 3000 /* A store reports twice a second. */
};

typedef struct LogDirectory LogDirectory;

LogDirectory *log_directory_new(void);
void log_directory_free(LogDirectory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogDirectory, log_directory_free)

/* Takes the place of that appliance's last report. */
void log_directory_note(LogDirectory *directory, const char *appliance, const Pb__Holdings *holdings,
                        int64_t now_ms);
/* Forgets the reports that have outlived their time. */
void log_directory_expire(LogDirectory *directory, int64_t now_ms);
/* Never the asker. The texts are lent until the directory next changes, and empty if no store will do. */
Pb__Host log_directory_choose(const LogDirectory *directory, const char *asker, const Pb__Need *need);

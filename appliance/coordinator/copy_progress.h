/* Shows how the initial copy is going: a bar on a terminal, and otherwise a log line now and then. */
#pragma once

#include "proto/message.h"

/* Zeroed at the start. */
typedef struct {
    bool is_copying;
    int64_t started_ms;
    uint64_t rows_at_start;
    int64_t log_due_ms;
} CopyProgress;

/* `copy` is NULL when no copy is running. */
void copy_progress_show(CopyProgress *progress, const Pb__CopyStatus *copy, int64_t now_ms);

/* "[#####---------------] 25%  250 of about 1000 rows, 50 rows/s, 0:15 left". The caller frees it. */
char *copy_progress_line(const Pb__CopyStatus *copy, double rows_per_second);

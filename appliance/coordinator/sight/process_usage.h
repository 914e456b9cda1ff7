/* What the kernel has counted for a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double cpu_seconds;
    double resident_bytes;
    double start_time_seconds; /* Since 1970. */
} ProcessUsage;

/* False if the process is gone. */
bool process_usage_read(uint64_t pid, ProcessUsage *usage);

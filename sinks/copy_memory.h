/* Tells a sink that only passes messages on whether its reader may have rows of a table from an earlier try
 * at copying it. Across restarts it knows only that some copy had begun, from a file beside the checkpoint.
 * Any thread may call. */
#pragma once

#include "sinks/sink.h"

typedef struct CopyMemory CopyMemory;

/* The keeper must outlive it. */
CopyMemory *copy_memory_load(const char *checkpoint_path, const SinkKeeper *keeper);
void copy_memory_free(CopyMemory *memory);

/* Call before the table gets rows. *is_repeat tells whether it may have some already. */
bool copy_memory_begin(CopyMemory *memory, const char *table, bool *is_repeat, GError **error);
/* Call once a checkpoint is saved that has every copy behind it. */
void copy_memory_end(CopyMemory *memory);

/* An error that is stored on a table's span, so that it stops only the changefeeds that take the table. */
#pragma once

#include "proto/chunk.h"

/* Appends a chunk that fails with the message when it is mounted. */
void tikv_fault_chunk_append(Buffer *chunks, const char *span, Position position, Slice message);

/* The process's standard output, which all sinks and their threads share. Lines never mix.
 *
 * The process dies in mid-line: its successor takes the piece back from a file, and ends it with a newline
 * anywhere else. A pipe takes lines of up to PIPE_BUF bytes whole or not at all. */
#pragma once

#include "proto/error.h"
#include "proto/wire.h"

/* One run of one changefeed. */
typedef struct {
    unsigned *newest;
    unsigned number;
} OutputTicket;

/* Voids the changefeed's earlier tickets: a thread of an ended run must not print old values after the new
 * run's newer ones. */
bool output_open(const char *data_dir, const char *changefeed_id, OutputTicket *ticket, GError **error);
/* Takes whole lines, and waits for the reader for as long as that takes. */
bool output_write(const OutputTicket *ticket, Slice lines, GError **error);
/* Returns once a file has on disk what was written. */
bool output_sync(GError **error);
/* Fails if the reader has gone. */
bool output_check(GError **error);

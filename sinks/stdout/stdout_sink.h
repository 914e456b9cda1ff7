/* stdout:// prints one message a line. Its checkpoint is in the data folder, and moves only after the lines
 * are written, so each change is printed at least once. */
#pragma once

#include "sinks/sink.h"

Sink *stdout_sink_open(const char *uri, const char *changefeed_id, const char *data_dir, GError **error);

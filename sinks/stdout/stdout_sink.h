/* stdout:// prints one message a line. */
#pragma once

#include "sinks/sink.h"

Sink *stdout_sink_open(const Pb__Changefeed *definition, const char *data_dir, GError **error);

/* blackhole:// takes everything and keeps only the checkpoint. It shows how fast the rest can go. */
#pragma once

#include "sinks/sink.h"

Sink *blackhole_open(const char *changefeed_id, const char *data_dir);

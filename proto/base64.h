/* Base64 with padding and without line breaks. GLib's takes a byte at a time, which shows in a profile. */
#pragma once

#include "proto/buffer.h"
#include "proto/cpu.h"

void base64_add(Buffer *out, Slice bytes);
/* The same, with the instructions of a level up to cpu_level(). */
void base64_add_at_level(Buffer *out, Slice bytes, CpuLevel level);

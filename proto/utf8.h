/* Checks UTF-8 as Unicode defines it: no surrogates, no overlong forms, nothing past U+10FFFF. A NUL is a
 * character like any other. */
#pragma once

#include "proto/cpu.h"
#include "proto/wire.h"

typedef bool (*Utf8Checker)(Slice text);

extern Utf8Checker utf8_is_valid;

/* The variant for a level up to cpu_level(). */
Utf8Checker utf8_checker_for(CpuLevel level);

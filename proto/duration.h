#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads a time as Go writes it, such as "1h30m0s". Rounds up, so that a short time is not 0. */
bool duration_parse_ms(const char *text, uint64_t *out);

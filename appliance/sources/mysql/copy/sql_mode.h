/* A catalog spells out a sql_mode, where a binlog gives its bits. */
#pragma once

#include "proto/error.h"

#include <stdint.h>

/* `names` has commas between them, and may be empty. */
bool sql_mode_parse(const char *names, uint64_t *bits, GError **error);

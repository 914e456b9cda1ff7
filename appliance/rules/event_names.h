/* The names that an event filter's ignore-event takes. */
#pragma once

#include "proto/event_kinds.h"

/* What a name stands for, whatever its case; 0 if it is unknown. */
EventSet event_names_parse(const char *name);
/* Every valid name, and then NULL. */
const char *const *event_names_list(void);

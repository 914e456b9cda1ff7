/* The names that an event filter's ignore-event, keep-event and stop-event take. */
#pragma once

#include "proto/event_kinds.h"

#include <stddef.h>

#define DML_EVENTS (EVENT_BIT(EVENT_INSERT) | EVENT_BIT(EVENT_UPDATE) | EVENT_BIT(EVENT_DELETE))

/* What a name stands for, whatever its case; 0 if it is unknown. */
EventSet event_names_parse(const char *name);
EventSet event_names_parse_all(char *const *names, size_t count);
/* Every valid name, and then NULL. */
const char *const *event_names_list(void);

/* Deputies that may still be writing for a run that has ended. Nothing fences a sink of messages, where their
 * last ones must not arrive among the next run's. A deputy hangs up only after it has stopped. One that has
 * not hung up is waited for until it must have found its link silent. */
#pragma once

#include "appliance/peers/peers.h"

enum {
    STRAGGLER_WAIT_MS = 6000 /* Longer than a link may be silent. */
};

typedef struct Stragglers Stragglers;

/* It lives as long as the process. */
Stragglers *stragglers_new(void);
/* `link` is NULL if it has broken already. */
void stragglers_add(Stragglers *stragglers, uint32_t index, const PeerLink *link, int64_t now_ms);
/* For any link that is about to be freed. */
void stragglers_on_link_end(Stragglers *stragglers, const PeerLink *link, bool has_stopped);
/* Whether there is none at that place any more. */
bool stragglers_are_gone(Stragglers *stragglers, uint32_t index, int64_t now_ms);

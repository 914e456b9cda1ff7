/* Creates the held-back triggers and events on the target, in a way that can be taken back. */
#pragma once

#include "appliance/migration/held_back.h"

typedef struct {
    Db *source;
    Db *target;
    GPtrArray *created;         /* HeldObjects, borrowed. */
    GPtrArray *waiting_events;  /* Likewise: the enabled events that are yet to be created. */
    GPtrArray *absent_definers; /* Accounts that the target lacks, borrowed from the objects. */
} Handover;

Handover handover_start(Db *source, Db *target);
void handover_clear(Handover *handover);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Handover, handover_clear)

/* Creates those of the source's `objects` that the target lacks. An enabled event is only tried out,
 * disabled, and waits for handover_start_events. */
bool handover_create(Handover *handover, const GPtrArray *objects, GError **error);
bool handover_start_events(Handover *handover, GError **error);
/* Drops what was created, over a connection of its own. */
bool handover_undo(Handover *handover, GError **error);

/* A deputy's run: it offers itself to the maintainer, subscribes to its own broker from the maintainer's
 * checkpoint, and applies the groups that it is given, each up to its limit. It reads no DDL, and saves
 * nothing. See spread.h.
 *
 * It ends at once with its link. When it is told to stop, it first gives back its groups.
 * feed->deputy is NULL in any other run. */
#pragma once

#include "appliance/collector/splits.h"
#include "appliance/collector/spread/talk.h"

void deputy_start(Feed *feed);
/* These two take any feed. */
void deputy_end(Feed *feed);
void deputy_clear(Feed *feed);

void deputy_on_tick(Feed *feed);
void deputy_on_turn(Feed *feed);
/* False if it makes no sense. */
bool deputy_on_talk(Feed *feed, const Pb__SpreadTalk *talk);
/* The link is about to be freed. */
void deputy_on_parting(Feed *feed, const Parting *parting);

/* In place of making dispatchers for the tables that have new rows. */
void deputy_note_rows(Feed *feed, const Pb__SpanPosition *newest);
/* For a touched dispatcher. Returns whether it has been given back, and is freed. */
bool deputy_look_at(Dispatcher *dispatcher);
KeyRange deputy_key_range(const Dispatcher *dispatcher);

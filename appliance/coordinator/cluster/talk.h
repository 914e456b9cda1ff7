/* Messages between the coordinators of a cluster, by appliance id. Links are made when they are first needed.
 * Only for the loop's thread. */
#pragma once

#include "appliance/coordinator/cluster/membership.h"

typedef struct Talk Talk;

/* Everything is lent for the call. `control->feed` is below LEDGER_FEEDS_MAX; the rest is unchecked. */
typedef void (*TalkHandler)(void *owner, const char *sender, const Pb__Control *control, Slice body);
/* What was on its way to or from that appliance may be lost. */
typedef void (*TalkLost)(void *owner, const char *appliance);

Talk *talk_new(Process *process, const Membership *membership);
/* For the messages of one kind. `on_lost` may be NULL. Both are called only from talk_on_turn. */
void talk_listen(Talk *talk, Pb__Control__MessageCase kind, TalkHandler on_message, TalkLost on_lost,
                 void *owner);
void talk_on_turn(Talk *talk);

/* Whether a link to it is open. If none is, this begins to make one. */
bool talk_reach(Talk *talk, const char *appliance);
/* It may be lost, and is if that appliance is no member. One may send to oneself. */
void talk_send(Talk *talk, const char *appliance, const Pb__Control *control, Slice body);

/* Whether what one store keeps can serve a changefeed of another appliance. Pure. */
#pragma once

#include "proto/message.h"

/* A Control around a ReuseTalk: REUSE_TALK(feed, search, END, end, "why"). */
#define REUSE_TALK(feed_index, search_id, CASE, field, value)                                                \
    CONTROL(feed_index, REUSE, reuse,                                                                        \
            (&(Pb__ReuseTalk){.base = PROTOBUF_C_MESSAGE_INIT(&pb__reuse_talk__descriptor),                  \
                              .search = (search_id),                                                         \
                              .message_case = PB__REUSE_TALK__MESSAGE_##CASE,                                \
                              .field = (value)}))

/* Whether it was kept for that very changefeed, before that moved or beside it. */
bool holding_is_own(const Pb__Holding *holding, const Pb__Need *need);
/* Whether it is of the same source, has the tables, and begins no later than the checkpoint. One that stands
 * must be past the checkpoint; one that moves may be by now. False for a need without a checkpoint. */
bool holding_fits(const Pb__Holding *holding, const Pb__Need *need);
/* Of two that fit. `other` may be NULL. */
bool holding_is_better(const Pb__Holding *holding, const Pb__Holding *other, const Pb__Need *need);

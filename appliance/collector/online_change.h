/* Runs a changefeed's DDL and rows past the online schema changes of its source. What is under way at the
 * checkpoint is saved in that, and the rest is learned again from the stream, so it needs no other record. */
#pragma once

#include "appliance/collector/feed.h"

/* Once the feed has its checkpoint. It may end the feed. */
void online_change_restore(Feed *feed);
void online_change_clear(Feed *feed);

/* Takes over `ddl`, and gives the statements that stand for it. They take its position and those that follow.
 * The caller frees the array, and *refusal, which is for the first. */
GPtrArray *online_change_translate(Feed *feed, Position position, Pb__Ddl *ddl, GError **refusal);
/* For Span.may_be_helper. */
bool online_change_knows(const Feed *feed, const char *span);
/* It may end the feed. */
bool online_change_wants_row(Feed *feed, const Span *span, Position position);

/* A copy of `mark` to save as the checkpoint. */
Pb__Mark *online_change_mark(Feed *feed, const Pb__Mark *mark);
/* A copy of `mark` with the online schema changes of `other`; with none if that is NULL. */
Pb__Mark *online_change_carry(const Pb__Mark *mark, const Pb__Mark *other);

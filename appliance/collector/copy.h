/* The initial copy. A table is read in ranges, each from a snapshot of its own, and each range joins the
 * stream at its snapshot's ts: the table's changes up to there are applied first, overwriting. So the target
 * always holds some of the source's rows as of the table's progress, and a restart needs only the cursor.
 * A shard is copied in the same way, but into a stage; see sinks/mysql/stage.h. */
#pragma once

#include "appliance/collector/feed.h"

void copy_init(Feed *feed);
void copy_clear(Feed *feed);

/* Whether any table is yet to be created or copied. */
bool copy_is_under_way(const Feed *feed);

/* Call before a span's progress takes a new state. */
void copy_note_state(Feed *feed, Span *span, CopyState state);

void copy_on_turn(Feed *feed);
void copy_on_piece(Feed *feed, const Pb__CopyPiece *piece, Slice rows);
/* The puller is new, and knows of no range. */
void copy_on_new_puller(Feed *feed);

/* The run has ended: frees what the puller holds for it. */
void copy_abandon(Feed *feed);

/* The last position that the dispatcher's rows and DDL may reach while it has a range under way. */
Position copy_gate(const Dispatcher *dispatcher);
/* Drops its range, unless that is being written. */
void copy_cancel(Dispatcher *dispatcher);

/* Whether the change may move a row that the target lacks into the ranges that are done. */
bool copy_may_miss_row(const Feed *feed, const Span *span, const Row *row, Slice definition);
/* Adds the moves that start over the copies which the DDL spoils. */
void copy_meet_ddl(Feed *feed, const Barrier *barrier, const GPtrArray *tables, DdlWork *work);
/* The same for a DDL that alters, empties or drops a shard, or renames it to `heir`, which may be NULL. One
 * that the shard's progress has passed changes nothing. */
void copy_meet_shard_ddl(Feed *feed, Span *span, Span *heir, Position position, GArray *moves);

/* Between the files of the copy */
Position copy_stage_gate(const Dispatcher *dispatcher);
void copy_merge_stages(Feed *feed);

/* The tables that a changefeed knows, under the source's names and the sink's. */
#pragma once

#include "appliance/collector/feed.h"

void span_free(void *data);

void spans_init(Feed *feed);
void spans_clear(Feed *feed);

/* Spans go by their names on the source. Only a wanted one may be asked for. */
bool feed_wants_span(Feed *feed, const char *name);
Span *feed_span(Feed *feed, const char *name);
/* NULL unless the table rules want it at that position. */
Span *feed_span_at(Feed *feed, const char *name, Position position);
/* The span that has this name in the sink; NULL if there is none yet. */
Span *feed_find_target(const Feed *feed, const char *target);
/* The source's name for a table of the sink; NULL if no wanted table goes there. `neighbour` is a span that
 * is likely in the same database, or NULL. */
char *feed_source_of(const Feed *feed, const char *target, const char *neighbour);
/* Whether other tables, of this source or another, may go to this name in the sink. */
bool feed_may_share(const Feed *feed, const char *target);
/* Fails if another span goes where this one would, unless they are shards. */
bool feed_check_target(const Feed *feed, const char *name, GError **error);
bool fail_shared_target(const char *first, const char *second, const char *target, GError **error);
/* The last DDL that named it took it away, and it has had no rows since. */
bool span_is_dropped(const Span *span);
/* Drops what was made for its columns as they were. It is not being written. */
void span_forget_definition(Span *span);
/* It has no dispatcher. */
void spans_remove(Feed *feed, Span *span);

bool moves_have(const GArray *moves, const Span *span);

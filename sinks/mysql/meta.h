/* ringfeed_meta: the tables in the target that make every change arrive exactly once. */
#pragma once

#include "sinks/mysql/session.h"

/* The caller frees it. */
char *meta_changefeed_literal(const char *changefeed_id);
/* Creates what is missing, and refuses a newer format. */
bool meta_prepare(Db *db, GError **error);
/* The same, and the table that only a cluster needs. Releases that do not know it are not disturbed by it. */
bool meta_prepare_fence(Db *db, GError **error);

/* The sink's calls of these names. */
bool meta_load(void *session, SinkState *state, GError **error);
bool meta_begin(void *session, const SinkState *state, GError **error);
bool meta_adopt(void *session, const SinkAddition *addition, GError **error);
bool meta_forget(void *session, const GPtrArray *spans, GError **error);
bool meta_save(void *session, const SinkCheckpoint *checkpoint, GError **error);
bool meta_record_sync_point(void *session, uint64_t ts, const char *place, GError **error);

/* Queues a compare-and-set for each move. That fences a writer who should be dead, and settles a commit whose
 * answer was lost. `window` is whom to blame, or NULL. */
bool meta_queue_moves(Session *session, Window *window, const GArray *moves, GError **error);
/* Empties the tables that the moves ask to have cleared, but never a shared one. */
bool meta_clear_tables(Session *session, Window *window, const GArray *moves, GError **error);
/* Makes sure now that the window's moves will succeed and its tables are not locked. Writes nothing. */
bool meta_lock_progress(Session *session, Window *window, GError **error);

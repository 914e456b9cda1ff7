/* What can be done to a changefeed. Each is an OperationRun, and reads its request's body itself. */
#pragma once

#include "appliance/coordinator/operation.h"

/* order_define.c */
bool order_create(Operation *operation, GError **error);
bool order_update(Operation *operation, GError **error);

/* order_state.c */
/* Stops the parts that the order is for, and waits until nothing is written for them. Renews the record. */
bool order_halt(Operation *operation, GError **error);
bool order_pause(Operation *operation, GError **error);
bool order_resume(Operation *operation, GError **error);
bool order_remove(Operation *operation, GError **error);

/* order_override.c */
bool order_skip(Operation *operation, GError **error);
bool order_replace(Operation *operation, GError **error);

/* order_unlock.c */
bool order_unlock(Operation *operation, GError **error);

/* What they share, in orders.c */
bool refuse_unknown_id(const char *id, GError **error);
/* Fails unless the changefeed exists. Makes the order one for the source that the body's source_id names, if
 * it names any. */
bool order_choose_source(Operation *operation, GError **error);
/* `verb` is for the message. Returns false. */
bool order_refuse_running(const Operation *operation, const char *verb, GError **error);
/* For an order that chooses where a changefeed's secrets go, or what is done with them. Reads no file. */
bool order_require_right_to_secrets(const Operation *operation, GError **error);
/* Adds the first line of `cause` to `words`. */
void order_warn(const Operation *operation, const Pb__Record *part, const char *words, const GError *cause);
/* Makes `start` the position that the part reports, and the one that it begins at if its sink has no
 * checkpoint. */
void record_set_start(Pb__Record *part, const Pb__Mark *start);
/* Makes the part run again, under a new revision. */
void record_go_on(Pb__Record *part);
/* Fails if the part's stop position is not after `ts`. */
bool record_check_target(const Pb__Record *part, uint64_t ts, GError **error);

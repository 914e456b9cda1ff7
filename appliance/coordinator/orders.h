/* What can be done to a changefeed. Each is an OperationRun, and reads its request's body itself. */
#pragma once

#include "appliance/coordinator/operation.h"

/* order_define.c */
bool order_create(Operation *operation, GError **error);
bool order_update(Operation *operation, GError **error);

/* order_state.c */
bool order_pause(Operation *operation, GError **error);
bool order_resume(Operation *operation, GError **error);
bool order_remove(Operation *operation, GError **error);
bool order_skip(Operation *operation, GError **error);
bool order_replace(Operation *operation, GError **error);

/* What they share, in orders.c */
bool refuse_unknown_id(const char *id, GError **error);
/* Fails unless the changefeed exists and is stopped, failed or finished. `verb` is for the message. */
bool order_require_idle(const Operation *operation, const char *verb, GError **error);
/* For an order that chooses where a changefeed's secrets go, or what is done with them. Reads no file. */
bool order_require_right_to_secrets(const Operation *operation, GError **error);
/* Makes `start` the position that the record reports, and the one that it begins at if its sink has no
 * checkpoint. */
void record_set_start(Pb__Record *record, const Pb__Mark *start);
/* Fails if the record's stop position is not after `ts`. */
bool record_check_target(const Pb__Record *record, uint64_t ts, GError **error);

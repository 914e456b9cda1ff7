/* Reads the body of a create or an update into the operation's record. Nothing here reaches a server. */
#pragma once

#include "appliance/coordinator/operation.h"

/* The fields that an update may change too. It leaves the record's legs as they are. */
bool body_read_definition(Operation *operation, GError **error);
/* The mode and the start position. */
bool body_read_start(Operation *operation, GError **error);
/* The record must have its checkpoint. */
bool body_read_target_position(Operation *operation, GError **error);

/* Holds a tree against the schema, and makes the message. */
#pragma once

#include "appliance/config/config.h"
#include "appliance/config/tree.h"

/* JSON spells its keys with underscores, and has no lines. */
Pb__Config *config_from_tree(const TreeSource *source, const Node *root, bool is_json, GPtrArray *warnings,
                             GError **error);

/* Reads one scalar as the type that its key wants. The messages say neither where nor for which key. */
#pragma once

#include "appliance/config/schema.h"
#include "appliance/config/tree.h"

bool value_read_bool(const Node *node, bool *out, GError **error);
/* A number, a size or a duration, within the key's limits. */
bool value_read_number(const ConfigKey *key, const Node *node, uint64_t *out, GError **error);
bool value_check_fraction(const Node *node, GError **error);
bool value_check_text(const ConfigKey *key, const Node *node, GError **error);

/* Fails with "expected WANTED, but found" the kind of node. It never shows a text, which may be a secret. */
bool value_fail_kind(const Node *node, const char *wanted, const char *hint, GError **error);

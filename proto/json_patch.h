/* Works out what a partial update made of a MySQL JSON document. */
#pragma once

#include "proto/json_binary.h"

/* Appends the text that `document` has once `diffs` are applied, in order. False if a diff is damaged or does
 * not fit the document. It allocates for the containers on the diffs' paths. */
bool json_patch_add_text(const JsonValue *document, Slice diffs, Buffer *out);

/* TiDB's binary JSON. A document is a type byte and a value. */
#pragma once

#include "proto/buffer.h"

/* Takes one document off `from`, without looking inside. */
bool tidb_json_take(Slice *from, Slice *document);

/* Appends the document as MySQL's binary JSON. `scratch` is only working memory. False if it is damaged or
 * too deep, and then some bytes may have been appended. */
bool tidb_json_convert(Slice document, Buffer *scratch, Buffer *out);

/* MySQL's packed DECIMAL, as found in rows and inside binary JSON. */
#pragma once

#include "proto/buffer.h"

/* Reads one value and appends its text, with exactly `scale` digits after the point and no leading zeros.
 * False if the precision, the scale, the length or a digit group is out of range. */
bool decimal_to_text(Slice *from, unsigned precision, unsigned scale, Buffer *out);

/* A decimal as Avro and Kafka Connect keep it: its digits without the point, as a big-endian integer in two's
 * complement, in as few bytes as hold it. */
#pragma once

#include "proto/wire.h"

typedef struct {
    uint8_t bytes[32]; /* 65 digits take 217 bits. */
} DecimalRoom;

/* `text` is as in a CELL_DECIMAL. The result lies in `room`. False unless it is a number that fits, with at
 * most `scale` digits after the point. */
bool decimal_bytes_of_text(Slice text, uint32_t scale, DecimalRoom *room, Slice *bytes);
Slice decimal_bytes_of_uint(uint64_t value, DecimalRoom *room);

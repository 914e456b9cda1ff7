#include "appliance/sources/tikv/fault_chunk.h"

#include "appliance/sources/tikv/chunk_format.h"

/* A fault holds for the rows after it, so an empty one follows. */
void tikv_fault_chunk_append(Buffer *chunks, const char *span, Position position, Slice message) {
    TikvEntry fault = {.position = position, .kind = TIKV_ENTRY_FAULT, .value_size = (uint32_t)message.size};
    TikvEntry row = {.position = position, .kind = TIKV_ENTRY_ROW};
    g_auto(Buffer) payload = {0};
    buffer_add_byte(&payload, TIKV_CHUNK_VERSION);
    buffer_add(&payload, &fault, sizeof fault);
    buffer_add_slice(&payload, message);
    buffer_add(&payload, &row, sizeof row);
    chunk_append(chunks, span, CHUNK_TIKV_ROWS, position, position, buffer_slice(&payload));
}

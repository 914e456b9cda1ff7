/* Any bytes, as an object of the redo log, give an error or chunks that can be walked to their end. */
#include "proto/chunk.h"
#include "sinks/redo/format.h"

#include <zlib.h>

/* Or no mutation would get past it. */
static void mend_checksum(Buffer *object) {
    size_t covered_from = REDO_CHECKSUM_OFFSET + sizeof(uint32_t);
    if (object->size < covered_from)
        return;
    uint32_t checksum = (uint32_t)crc32_z(0, object->data + covered_from, object->size - covered_from);
    memcpy(object->data + REDO_CHECKSUM_OFFSET, &checksum, sizeof checksum);
}

static void select_middle(const RedoSegment *segment) {
    g_auto(Buffer) selected = {0};
    redo_segment_select(segment, position_end_of(segment->after.ts + 1), position_previous(segment->last),
                        &selected);
    g_assert_cmpuint(selected.size, <=, segment->chunks.size);
    Slice chunks = buffer_slice(&selected);
    for (Chunk chunk; chunk_next(&chunks, &chunk);)
        g_assert_true(position_before(chunk.header.last, segment->last));
    g_assert_cmpuint(chunks.size, ==, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_auto(Buffer) object = {0};
    buffer_add(&object, data, size);
    mend_checksum(&object);
    g_autofree void *exact = g_memdup2(object.data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Pb__RedoMeta) meta = redo_meta_unpack(slice_of(exact, size), &error);
    g_assert_true((meta != NULL) == (error == NULL));
    g_clear_error(&error);
    RedoSegment segment = {0};
    bool is_read = redo_segment_unpack(slice_of(exact, size), &segment, &error);
    g_assert_true(is_read == (error == NULL));
    if (is_read)
        select_middle(&segment);
    buffer_free(&segment.chunks);
    return 0;
}

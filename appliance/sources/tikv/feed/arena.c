#include "appliance/sources/tikv/feed/arena.h"

enum {
    ALIGNMENT = 8,
    BLOCK_BYTES = 256 << 10,
};

static void *allocate(void *context, size_t size) {
    Arena *arena = context;
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (arena->block.data == NULL || size > arena->block.capacity - arena->block.size) {
        arena->full_blocks = g_slist_prepend(arena->full_blocks, arena->block.data);
        arena->block = (Buffer){.capacity = MAX(size, (size_t)BLOCK_BYTES)};
        arena->block.data = g_malloc(arena->block.capacity);
    }
    void *memory = arena->block.data + arena->block.size;
    arena->block.size += size;
    return memory;
}

static void keep(G_GNUC_UNUSED void *context, G_GNUC_UNUSED void *memory) {
}

void *arena_unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Slice bytes) {
    g_slist_free_full(g_steal_pointer(&arena->full_blocks), g_free);
    buffer_reset(&arena->block, BLOCK_BYTES);
    ProtobufCAllocator allocator = {.alloc = allocate, .free = keep, .allocator_data = arena};
    return protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
}

void arena_free(Arena *arena) {
    g_slist_free_full(g_steal_pointer(&arena->full_blocks), g_free);
    buffer_free(&arena->block);
}

/* Mounts chunks of the format CHUNK_TIKV_ROWS. Each call does what its namesake in ../mount.h says.
 * These rows have no origins. */
#pragma once

#include "proto/chunk.h"
#include "proto/error.h"

typedef struct TikvMounter TikvMounter;
typedef struct TikvCursor TikvCursor;

TikvMounter *tikv_mounter_new(void);
void tikv_mounter_free(TikvMounter *mounter);
void tikv_mounter_trim(TikvMounter *mounter);

TikvCursor *tikv_cursor_new(TikvMounter *mounter);
void tikv_cursor_free(TikvCursor *cursor);
bool tikv_cursor_open(TikvCursor *cursor, const Chunk *chunk, Position after, GError **error);
Position tikv_cursor_position(const TikvCursor *cursor);
/* The next row's raw key. */
Slice tikv_cursor_key(const TikvCursor *cursor);
Slice tikv_cursor_definition(const TikvCursor *cursor);
bool tikv_cursor_mount(TikvCursor *cursor, uint32_t table, Buffer *out, GError **error);
bool tikv_cursor_skip(TikvCursor *cursor, GError **error);

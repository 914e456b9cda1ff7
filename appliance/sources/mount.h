/* Mounting: turning a chunk's raw rows into typed rows, one at a time, so that spans can be merged. */
#pragma once

#include "proto/chunk.h"
#include "proto/error.h"

/* Remembers the table definitions that it has parsed. */
typedef struct Mounter Mounter;
typedef struct RowCursor RowCursor;

Mounter *mounter_new(void);
void mounter_free(Mounter *mounter);
/* Forgets definitions if it has too many. No cursor may be open. */
void mounter_trim(Mounter *mounter);

RowCursor *row_cursor_new(Mounter *mounter);
/* Whether the rows of chunks that it opens from now on get their origins. At first they do not. */
void row_cursor_add_origins(RowCursor *cursor, bool adds_origins);
void row_cursor_free(RowCursor *cursor);

/* Starts on a chunk, which is borrowed, at its first row after `after`. */
bool row_cursor_open(RowCursor *cursor, const Chunk *chunk, Position after, GError **error);
/* Where the next row stands, or POSITION_MAX at the chunk's end. After an error, where that lies. */
Position row_cursor_position(const RowCursor *cursor);
/* The next row's key in its source, if that has such keys; otherwise empty. */
Slice row_cursor_key(const RowCursor *cursor);
/* The next row's packed Table, empty for DDL. Equal definitions have the same address until mounter_trim. */
Slice row_cursor_definition(const RowCursor *cursor);
/* Appends the next row, with `table` in its header, and moves on. After an error, any whole row that it
 * appended stands. */
bool row_cursor_mount(RowCursor *cursor, uint32_t table, Buffer *out, GError **error);
/* Moves on without mounting. Only for a row that has a key. */
bool row_cursor_skip(RowCursor *cursor, GError **error);

/* Mounts chunks of binlog rows, and of DDL. Each call does what its namesake in ../mount.h says. */
#pragma once

#include "proto/chunk.h"
#include "proto/error.h"

typedef struct BinlogMounter BinlogMounter;
typedef struct BinlogCursor BinlogCursor;

BinlogMounter *binlog_mounter_new(void);
void binlog_mounter_free(BinlogMounter *mounter);
void binlog_mounter_trim(BinlogMounter *mounter);

BinlogCursor *binlog_cursor_new(BinlogMounter *mounter);
void binlog_cursor_free(BinlogCursor *cursor);
bool binlog_cursor_open(BinlogCursor *cursor, const Chunk *chunk, Position after, bool adds_origins,
                        GError **error);
Position binlog_cursor_position(const BinlogCursor *cursor);
Slice binlog_cursor_definition(const BinlogCursor *cursor);
bool binlog_cursor_mount(BinlogCursor *cursor, uint32_t table, Buffer *out, GError **error);

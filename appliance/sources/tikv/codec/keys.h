/* The raw keys under which TiDB keeps rows and definitions. */
#pragma once

#include "proto/buffer.h"

/* Flipping it makes a signed number sort as its bytes do. */
#define TIDB_SIGN_BIT (UINT64_C(1) << 63)

/* Appends bytes in the form that keeps their order when more follows: padded groups of eight. */
void tidb_add_grouped(Buffer *out, Slice bytes);
/* Takes one such string off `from`, as it is. */
bool tidb_take_grouped(Slice *from, Slice *grouped);
/* Appends what the result of tidb_take_grouped stands for. */
void tidb_add_ungrouped(Buffer *out, Slice grouped);

/* From `start` up to but not including `end`. */
typedef struct {
    Buffer start;
    Buffer end;
} TidbKeyRange;

void tidb_key_range_free(TidbKeyRange *range);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TidbKeyRange, tidb_key_range_free)

/* The rows of a table without partitions, or of one partition. */
TidbKeyRange tidb_rows_range(int64_t physical_id);
/* The fields of one of the hashes that hold the definitions. */
TidbKeyRange tidb_hash_range(const char *hash);
/* These two hold one key each. */
TidbKeyRange tidb_field_range(const char *hash, const char *field);
TidbKeyRange tidb_string_range(const char *name);

/* False unless it is a row's key. */
bool tidb_row_key_read(Slice key, int64_t *physical_id, Slice *handle);
/* Appends the name of the field. False unless the key is a hash's. */
bool tidb_field_key_read(Slice key, Buffer *field);

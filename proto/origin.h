/* Where a source logged a change. Packed, it is an OriginHeader, the file's name, then the GTID's stem. */
#pragma once

#include "proto/buffer.h"

typedef struct {
    uint64_t offset;      /* Of its event in the file; for a copied row, of its snapshot. */
    uint64_t gtid_number; /* 0 for none. */
    uint32_t server_id;   /* Of the server that first ran it. */
    uint32_t thread_id;   /* 0 if the binlog does not say. */
} OriginHeader;
_Static_assert(sizeof(OriginHeader) == 24, "origins are stored");

typedef struct {
    OriginHeader header;
    Slice file;
    Slice gtid_stem; /* The GTID up to its number, such as "0-1-". */
} Origin;

static inline void origin_pack(const Origin *origin, Buffer *out) {
    buffer_add(out, &origin->header, sizeof origin->header);
    buffer_add_counted(out, origin->file);
    buffer_add_slice(out, origin->gtid_stem);
}

/* Borrows from `packed`. If that is empty or damaged, all of the result is empty. */
static inline Origin origin_read(Slice packed) {
    Origin origin = {0};
    if (!wire_copy(&packed, &origin.header, sizeof origin.header) || !wire_counted(&packed, 4, &origin.file))
        return (Origin){0};
    origin.gtid_stem = packed;
    return origin;
}

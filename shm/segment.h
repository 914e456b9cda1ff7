/* The one shared-memory segment: the ledger and every link. It is an unlinked file whose descriptor the
 * roles inherit, so it vanishes with the appliance. */
#pragma once

#include "proto/error.h"
#include "shm/ledger.h"
#include "shm/link.h"

enum {
    RING_BYTES_MIN = 256 << 10,
    RING_BYTES_DEFAULT = 4 << 20,
    RING_BYTES_MAX = 1 << 30,
};

typedef struct {
    int fd;
    uint8_t *memory;
    size_t size;
    size_t ring_bytes;
    bool huge_pages;
    Ledger *ledger;
} Segment;

/* Takes hugepages if `try_huge_pages` and enough are free, and normal pages otherwise. `ring_bytes`, a power
 * of two, is the size of the rings on the data path. */
bool segment_create_sized(Segment *segment, size_t ring_bytes, bool try_huge_pages, GError **error);
/* With rings of the default size. */
bool segment_create(Segment *segment, bool try_huge_pages, GError **error);
bool segment_attach(Segment *segment, int fd, GError **error);
void segment_close(Segment *segment);

/* The link between two roles and the side that `self` has on it. False if they have none. */
bool segment_link(const Segment *segment, Role self, Role peer, Link *link, unsigned *side);

/* Supervisor only, once the role's process is reaped. */
void segment_break_links(const Segment *segment, Role dead);

/* The one shared-memory segment: the ledger and every link. It is an unlinked file whose descriptor the
 * roles inherit, so it vanishes with the appliance. */
#pragma once

#include "proto/error.h"
#include "shm/ledger.h"
#include "shm/link.h"

typedef struct {
    int fd;
    uint8_t *memory;
    size_t size;
    bool huge_pages;
    Ledger *ledger;
} Segment;

/* Takes hugepages if `try_huge_pages` and enough are free, and normal pages otherwise. */
bool segment_create(Segment *segment, bool try_huge_pages, GError **error);
bool segment_attach(Segment *segment, int fd, GError **error);
void segment_close(Segment *segment);

/* The link between two roles and the side that `self` has on it. False if they have none. */
bool segment_link(const Segment *segment, Role self, Role peer, Link *link, unsigned *side);

/* Supervisor only, once the role's process is reaped. */
void segment_break_links(const Segment *segment, Role dead);

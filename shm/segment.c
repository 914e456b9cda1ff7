#include "shm/segment.h"

#include <errno.h>
#include <hugetlbfs.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENT_MAGIC UINT64_C(0x72696e6766656564)

enum {
    CONTROL_AREA = 64 << 10
};

typedef struct {
    uint64_t magic;
    uint64_t ring_bytes;
    bool huge_pages;
    Ledger ledger;
} SegmentHeader;

typedef enum {
    CARRIES_STREAM,
    CARRIES_COPY,
    CARRIES_CONTROL,
} Cargo;

typedef struct {
    Role ends[2];
    Cargo cargo; /* From the first end to the second. Only control messages come back. */
} LinkPlan;

static const LinkPlan link_plans[] = {
    {{ROLE_PULLER, ROLE_STORE}, CARRIES_STREAM},           {{ROLE_STORE, ROLE_BROKER}, CARRIES_STREAM},
    {{ROLE_BROKER, ROLE_COLLECTOR}, CARRIES_STREAM},       {{ROLE_PULLER, ROLE_COLLECTOR}, CARRIES_COPY},
    {{ROLE_MEMCTL, ROLE_PULLER}, CARRIES_CONTROL},         {{ROLE_MEMCTL, ROLE_STORE}, CARRIES_CONTROL},
    {{ROLE_MEMCTL, ROLE_BROKER}, CARRIES_CONTROL},         {{ROLE_MEMCTL, ROLE_COLLECTOR}, CARRIES_CONTROL},
    {{ROLE_COORDINATOR, ROLE_COLLECTOR}, CARRIES_CONTROL}, {{ROLE_COORDINATOR, ROLE_STORE}, CARRIES_CONTROL},
};

typedef struct {
    size_t by_sender[2];
} AreaSizes;

static AreaSizes area_sizes(size_t ring_bytes, size_t index) {
    const size_t forward[] = {
        [CARRIES_STREAM] = ring_bytes,
        [CARRIES_COPY] = ring_bytes / 2,
        [CARRIES_CONTROL] = CONTROL_AREA,
    };
    return (AreaSizes){{forward[link_plans[index].cargo], CONTROL_AREA}};
}

static size_t link_offset(size_t ring_bytes, size_t index) {
    size_t offset = sizeof(SegmentHeader);
    for (size_t i = 0; i < index; i++)
        offset += link_footprint(area_sizes(ring_bytes, i).by_sender);
    return offset;
}

static Link link_at(const Segment *segment, size_t index) {
    return link_attach(segment->memory + link_offset(segment->ring_bytes, index),
                       area_sizes(segment->ring_bytes, index).by_sender);
}

static size_t needed_size(size_t ring_bytes) {
    return link_offset(ring_bytes, G_N_ELEMENTS(link_plans));
}

static bool map(Segment *segment, int fd, size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    SegmentHeader *header = memory;
    *segment = (Segment){.fd = fd, .memory = memory, .size = size, .ledger = &header->ledger};
    return true;
}

/* Takes over `fd`. Mapping reserves hugepages, so a shortage shows here and not as a later SIGBUS. */
static bool map_new(Segment *segment, int fd, size_t needed, long page_size) {
    if (fd < 0)
        return false;
    size_t size = (needed + (size_t)page_size - 1) / (size_t)page_size * (size_t)page_size;
    if (ftruncate(fd, (off_t)size) == 0 && map(segment, fd, size))
        return true;
    int cause = errno;
    close(fd);
    errno = cause;
    return false;
}

static bool map_huge_pages(Segment *segment, size_t needed) {
    long page_size = gethugepagesize();
    if (page_size <= 0)
        return false;
    const char *mount = hugetlbfs_find_path();
    if (mount != NULL && access(mount, W_OK) == 0 &&
        map_new(segment, hugetlbfs_unlinked_fd(), needed, page_size))
        return true;
    /* The kernel's own hugetlbfs mount serves a user who may write to no other. */
    return map_new(segment, memfd_create("ringfeed", MFD_HUGETLB), needed, page_size);
}

bool segment_create_sized(Segment *segment, size_t ring_bytes, bool try_huge_pages, GError **error) {
    size_t needed = needed_size(ring_bytes);
    bool huge_pages = try_huge_pages && map_huge_pages(segment, needed);
    if (!huge_pages && !map_new(segment, memfd_create("ringfeed", 0), needed, sysconf(_SC_PAGESIZE)))
        return fail(error,
                    "could not create %zu bytes of shared memory: %s\nhint: Free some memory, or raise this "
                    "process's limits.",
                    needed, g_strerror(errno));
    segment->ring_bytes = ring_bytes;
    segment->huge_pages = huge_pages;
    SegmentHeader *header = (SegmentHeader *)segment->memory;
    header->magic = SEGMENT_MAGIC;
    header->ring_bytes = ring_bytes;
    header->huge_pages = huge_pages;
    for (size_t i = 0; i < G_N_ELEMENTS(link_plans); i++) {
        Link link = link_at(segment, i);
        link_create(&link);
    }
    return true;
}

bool segment_create(Segment *segment, bool try_huge_pages, GError **error) {
    return segment_create_sized(segment, RING_BYTES_DEFAULT, try_huge_pages, error);
}

static bool is_sound(const SegmentHeader *header, size_t size) {
    return header->magic == SEGMENT_MAGIC && header->ring_bytes >= RING_BYTES_MIN &&
           header->ring_bytes <= RING_BYTES_MAX && size >= needed_size(header->ring_bytes);
}

bool segment_attach(Segment *segment, int fd, GError **error) {
    struct stat status;
    if (fstat(fd, &status) != 0 || (size_t)status.st_size < sizeof(SegmentHeader) ||
        !map(segment, fd, (size_t)status.st_size))
        return fail(error,
                    "could not map the shared segment\nhint: Start the appliance with `ringfeed run`.");
    const SegmentHeader *header = (const SegmentHeader *)segment->memory;
    if (!is_sound(header, segment->size)) {
        munmap(segment->memory, segment->size);
        return fail(error,
                    "the shared segment is not ringfeed's\nhint: Start the appliance with `ringfeed run`.");
    }
    segment->ring_bytes = header->ring_bytes;
    segment->huge_pages = header->huge_pages;
    return true;
}

void segment_close(Segment *segment) {
    munmap(segment->memory, segment->size);
    close(segment->fd);
}

bool segment_link(const Segment *segment, Role self, Role peer, Link *link, unsigned *side) {
    for (size_t i = 0; i < G_N_ELEMENTS(link_plans); i++) {
        const Role *ends = link_plans[i].ends;
        unsigned own = ends[1] == self;
        if (ends[own] == self && ends[1 - own] == peer) {
            *link = link_at(segment, i);
            *side = own;
            return true;
        }
    }
    return false;
}

void segment_break_links(const Segment *segment, Role dead) {
    for (Role peer = 0; peer < ROLE_COUNT; peer++) {
        Link link;
        unsigned side = 0;
        if (segment_link(segment, dead, peer, &link, &side))
            link_break(&link, side);
    }
}

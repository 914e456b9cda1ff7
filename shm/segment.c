#include "shm/segment.h"

#include <errno.h>
#include <hugetlbfs.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENT_MAGIC UINT64_C(0x72696e6766656564)

enum {
    DATA_AREA = 4 << 20,
    CONTROL_AREA = 64 << 10,
};

typedef struct {
    uint64_t magic;
    bool huge_pages;
    Ledger ledger;
} SegmentHeader;

typedef struct {
    Role ends[2];
    size_t area_sizes[2]; /* By the end that sends. */
} LinkPlan;

static const LinkPlan link_plans[] = {
    {{ROLE_PULLER, ROLE_STORE}, {DATA_AREA, CONTROL_AREA}},
    {{ROLE_STORE, ROLE_BROKER}, {DATA_AREA, CONTROL_AREA}},
    {{ROLE_BROKER, ROLE_COLLECTOR}, {DATA_AREA, CONTROL_AREA}},
    {{ROLE_PULLER, ROLE_COLLECTOR}, {DATA_AREA / 2, CONTROL_AREA}},
    {{ROLE_MEMCTL, ROLE_PULLER}, {CONTROL_AREA, CONTROL_AREA}},
    {{ROLE_MEMCTL, ROLE_STORE}, {CONTROL_AREA, CONTROL_AREA}},
    {{ROLE_MEMCTL, ROLE_BROKER}, {CONTROL_AREA, CONTROL_AREA}},
    {{ROLE_MEMCTL, ROLE_COLLECTOR}, {CONTROL_AREA, CONTROL_AREA}},
    {{ROLE_COORDINATOR, ROLE_COLLECTOR}, {CONTROL_AREA, CONTROL_AREA}},
    {{ROLE_COORDINATOR, ROLE_STORE}, {CONTROL_AREA, CONTROL_AREA}},
};

static size_t link_offset(size_t index) {
    size_t offset = sizeof(SegmentHeader);
    for (size_t i = 0; i < index; i++)
        offset += link_footprint(link_plans[i].area_sizes);
    return offset;
}

static Link link_at(const Segment *segment, size_t index) {
    return link_attach(segment->memory + link_offset(index), link_plans[index].area_sizes);
}

static size_t needed_size(void) {
    return link_offset(G_N_ELEMENTS(link_plans));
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
static bool map_new(Segment *segment, int fd, long page_size) {
    if (fd < 0)
        return false;
    size_t size = (needed_size() + (size_t)page_size - 1) / (size_t)page_size * (size_t)page_size;
    if (ftruncate(fd, (off_t)size) == 0 && map(segment, fd, size))
        return true;
    int cause = errno;
    close(fd);
    errno = cause;
    return false;
}

static bool map_huge_pages(Segment *segment) {
    long page_size = gethugepagesize();
    if (page_size <= 0)
        return false;
    const char *mount = hugetlbfs_find_path();
    if (mount != NULL && access(mount, W_OK) == 0 && map_new(segment, hugetlbfs_unlinked_fd(), page_size))
        return true;
    /* The kernel's own hugetlbfs mount serves a user who may write to no other. */
    return map_new(segment, memfd_create("ringfeed", MFD_HUGETLB), page_size);
}

bool segment_create(Segment *segment, bool try_huge_pages, GError **error) {
    bool huge_pages = try_huge_pages && map_huge_pages(segment);
    if (!huge_pages && !map_new(segment, memfd_create("ringfeed", 0), sysconf(_SC_PAGESIZE)))
        return fail(error,
                    "could not create %zu bytes of shared memory: %s\nhint: Free some memory, or raise this "
                    "process's limits.",
                    needed_size(), g_strerror(errno));
    segment->huge_pages = huge_pages;
    SegmentHeader *header = (SegmentHeader *)segment->memory;
    header->magic = SEGMENT_MAGIC;
    header->huge_pages = huge_pages;
    for (size_t i = 0; i < G_N_ELEMENTS(link_plans); i++) {
        Link link = link_at(segment, i);
        link_create(&link);
    }
    return true;
}

bool segment_attach(Segment *segment, int fd, GError **error) {
    struct stat status;
    if (fstat(fd, &status) != 0 || (size_t)status.st_size < needed_size() ||
        !map(segment, fd, (size_t)status.st_size))
        return fail(error,
                    "could not map the shared segment\nhint: Start the appliance with `ringfeed run`.");
    const SegmentHeader *header = (const SegmentHeader *)segment->memory;
    if (header->magic != SEGMENT_MAGIC) {
        munmap(segment->memory, segment->size);
        return fail(error,
                    "the shared segment is not ringfeed's\nhint: Start the appliance with `ringfeed run`.");
    }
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

#include "appliance/sources/mysql/spool.h"

#include <errno.h>
#include <unistd.h>

enum {
    MEMORY_BYTES = 4 << 20,
    PARKED_BYTES = 16 << 10,
    READ_AHEAD_BYTES = 256 << 10,
};

/* Each record follows its size, and lies either whole in the file or whole in `tail`. */
struct Spool {
    const char *folder;
    int fd;
    uint64_t file_size;
    Buffer tail;
    Buffer window; /* A part of the file. */
    uint64_t window_offset;
};

Spool *spool_new(const char *folder) {
    Spool *spool = g_new0(Spool, 1);
    spool->folder = folder;
    spool->fd = -1;
    return spool;
}

void spool_free(Spool *spool) {
    spool_truncate(spool, 0);
    buffer_free(&spool->tail);
    g_free(spool);
}

uint64_t spool_size(const Spool *spool) {
    return spool->file_size + spool->tail.size;
}

static bool open_file(Spool *spool) {
    if (spool->fd >= 0)
        return true;
    g_autofree char *path = g_build_filename(spool->folder, "spool-XXXXXX", NULL);
    spool->fd = g_mkstemp(path);
    return spool->fd >= 0 && unlink(path) == 0;
}

static bool write_file(Spool *spool, Slice bytes, GError **error) {
    while (bytes.size > 0) {
        ssize_t written =
            open_file(spool) ? pwrite(spool->fd, bytes.data, bytes.size, (off_t)spool->file_size) : -1;
        if (written < 0)
            return fail_as(error, RF_ERROR_PASSING,
                           "could not set rows aside in %s: %s\nhint: Free some space there.", spool->folder,
                           g_strerror(errno));
        spool->file_size += (uint64_t)written;
        wire_skip(&bytes, (uint64_t)written);
    }
    return true;
}

static bool spill(Spool *spool, GError **error) {
    Slice tail = buffer_slice(&spool->tail);
    spool->tail.size = 0;
    return write_file(spool, tail, error);
}

bool spool_add(Spool *spool, Slice head, Slice body, GError **error) {
    uint32_t size = (uint32_t)(head.size + body.size);
    buffer_add(&spool->tail, &size, sizeof size);
    buffer_add_slice(&spool->tail, head);
    if (spool->tail.size + body.size > MEMORY_BYTES)
        return spill(spool, error) && write_file(spool, body, error);
    buffer_add_slice(&spool->tail, body);
    return true;
}

void spool_truncate(Spool *spool, uint64_t size) {
    spool->file_size = MIN(spool->file_size, size);
    spool->tail.size = size - spool->file_size;
    if (spool->fd < 0)
        return;
    buffer_free(&spool->window);
    if (size == 0) {
        close(spool->fd);
        spool->fd = -1;
    }
}

bool spool_park(Spool *spool, GError **error) {
    if (spool->tail.size > PARKED_BYTES && !spill(spool, error))
        return false;
    Buffer fitted = {0};
    buffer_add_slice(&fitted, buffer_slice(&spool->tail));
    buffer_free(&spool->tail);
    spool->tail = fitted;
    buffer_free(&spool->window);
    return true;
}

static bool view_file(Spool *spool, uint64_t offset, size_t size, Slice *out, GError **error) {
    Buffer *window = &spool->window;
    if (offset < spool->window_offset || offset + size > spool->window_offset + window->size) {
        size_t wanted = MAX(size, MIN(READ_AHEAD_BYTES, spool->file_size - offset));
        window->size = 0;
        spool->window_offset = offset;
        if (pread(spool->fd, buffer_reserve(window, wanted), wanted, (off_t)offset) != (ssize_t)wanted)
            return fail(
                error,
                "could not read back rows set aside in %s: %s\nhint: Check that disk, then start again.",
                spool->folder, g_strerror(errno));
        window->size = wanted;
    }
    *out = slice_of(window->data + (offset - spool->window_offset), size);
    return true;
}

static bool view(Spool *spool, uint64_t *offset, size_t size, Slice *out, GError **error) {
    uint64_t start = *offset;
    *offset += size;
    if (start < spool->file_size)
        return view_file(spool, start, size, out, error);
    *out = slice_of(spool->tail.data + (start - spool->file_size), size);
    return true;
}

bool spool_read(Spool *spool, uint64_t *offset, Slice *record, GError **error) {
    uint32_t size = 0;
    Slice prefix = {0};
    return view(spool, offset, sizeof size, &prefix, error) && wire_copy(&prefix, &size, sizeof size) &&
           view(spool, offset, size, record, error);
}

#include "appliance/coordinator/disk_reserve.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESERVE_NAME "reserve"

enum {
    RESERVE_BYTES = 1 << 20,
    STEP_BYTES = 16 << 10,
};

void disk_reserve_fill(const char *data_dir) {
    g_autofree char *path = g_build_filename(data_dir, RESERVE_NAME, NULL);
    int fd = open(path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return;
    off_t size = lseek(fd, 0, SEEK_END);
    while (size < RESERVE_BYTES && posix_fallocate(fd, size, STEP_BYTES) == 0)
        size += STEP_BYTES;
    close(fd);
}

void disk_reserve_release(const char *data_dir) {
    g_autofree char *path = g_build_filename(data_dir, RESERVE_NAME, NULL);
    unlink(path);
}

#include "appliance/runtime/data_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "api.sock"

enum {
    DATA_DIR_FORMAT = 1
};

static bool check_format(const char *path, GError **error) {
    g_autofree char *file = g_build_filename(path, "format", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(file, &text, NULL, NULL)) {
        text = g_strdup_printf("%d\n", DATA_DIR_FORMAT);
        return g_file_set_contents(file, text, -1, error);
    }
    if (g_ascii_string_to_unsigned(g_strstrip(text), 10, 1, DATA_DIR_FORMAT, NULL, NULL))
        return true;
    return fail(error,
                "the data folder %s has format \"%.20s\", and this ringfeed reads up to %d\n"
                "hint: Run the newer ringfeed that wrote it, or give another --data-dir.",
                path, text, DATA_DIR_FORMAT);
}

static bool await_lock(int fd, const char *path, GError **error) {
    for (int waited_ms = 0; flock(fd, LOCK_EX | LOCK_NB) != 0; waited_ms += START_RETRY_MS) {
        if (errno != EWOULDBLOCK)
            return fail(error, "could not lock the data folder %s: %s\nhint: Put --data-dir on a local disk.",
                        path, g_strerror(errno));
        if (waited_ms >= START_WAIT_MS)
            return fail(error,
                        "another ringfeed is using the data folder %s\nhint: Stop it, or give this one its "
                        "own --data-dir.",
                        path);
        g_usleep(START_RETRY_MS * G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

/* A folder that was made for ringfeed is closed to others; one that holds other things too keeps its mode. */
static void make_private(const char *path) {
    umask(S_IRWXG | S_IRWXO);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (folder != NULL && g_dir_read_name(folder) == NULL && chmod(path, S_IRWXU) != 0)
        g_warning("could not make the data folder %s private: %s", path, g_strerror(errno));
}

int data_dir_lock(const char *path, GError **error) {
    make_private(path);
    g_autofree char *lock_path = g_build_filename(path, "lock", NULL);
    int fd =
        g_mkdir_with_parents(path, S_IRWXU) == 0 ? open(lock_path, O_RDWR | O_CREAT, S_IRUSR | S_IWUSR) : -1;
    if (fd < 0) {
        fail(error,
             "could not use the data folder %s: %s\nhint: Give --data-dir a folder that this user may write "
             "to.",
             path, g_strerror(errno));
        return -1;
    }
    if (await_lock(fd, path, error) && check_format(path, error))
        return fd;
    close(fd);
    return -1;
}

char *data_dir_socket_path(const char *path, int *folder_fd) {
    *folder_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return *folder_fd < 0 ? NULL : g_strdup_printf("/proc/self/fd/%d/" SOCKET_NAME, *folder_fd);
}

static bool listen_at(int fd, const char *socket_path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, socket_path, sizeof address.sun_path);
    unlink(socket_path);
    return bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0;
}

int data_dir_listen(const char *path, GError **error) {
    int folder_fd = -1;
    g_autofree char *socket_path = data_dir_socket_path(path, &folder_fd);
    int fd = socket_path == NULL ? -1 : socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || !listen_at(fd, socket_path)) {
        fail(error, "could not create " SOCKET_NAME " in %s: %s\nhint: Put --data-dir on a local disk.", path,
             g_strerror(errno));
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    if (folder_fd >= 0)
        close(folder_fd);
    return fd;
}

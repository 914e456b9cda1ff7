#include "appliance/runtime/appliance_id.h"

#include <errno.h>
#include <stdint.h>
#include <sys/random.h>
#include <sys/stat.h>

bool appliance_id_is_valid(const char *id) {
    return g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}\\z", id, G_REGEX_RAW, 0);
}

static char *draw_id(const char *path, GError **error) {
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *line = g_strconcat(id, "\n", NULL);
    g_autoptr(GError) cause = NULL;
    if (g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                 S_IRUSR | S_IWUSR, &cause))
        return g_steal_pointer(&id);
    fail(error, "could not store this appliance's id: %s\nhint: Free some space in the data folder.",
         cause->message);
    return NULL;
}

char *appliance_id_read(const char *data_dir, GError **error) {
    g_autofree char *path = g_build_filename(data_dir, "id", NULL);
    g_autofree char *id = NULL;
    g_autoptr(GError) cause = NULL;
    if (g_file_get_contents(path, &id, NULL, &cause) && appliance_id_is_valid(g_strstrip(id)))
        return g_steal_pointer(&id);
    if (g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return draw_id(path, error);
    fail(error,
         "could not read this appliance's id from %s: %s\nhint: Delete that file, and it draws a new id.",
         path, cause == NULL ? "it is damaged" : cause->message);
    return NULL;
}

char *data_dir_mark(const char *data_dir) {
    g_autofree char *path = g_build_filename(data_dir, "lock", NULL);
    g_autofree char *boot = NULL;
    struct stat folder;
    struct stat lock;
    if (stat(data_dir, &folder) != 0 || stat(path, &lock) != 0 ||
        !g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        return g_strdup("");
    return g_strdup_printf("%s %ju:%ju %ju:%ju", g_strstrip(boot), (uintmax_t)folder.st_dev,
                           (uintmax_t)folder.st_ino, (uintmax_t)lock.st_dev, (uintmax_t)lock.st_ino);
}

char *random_hex(size_t bytes) {
    g_autofree uint8_t *drawn = g_malloc(bytes);
    while (getrandom(drawn, bytes, 0) != (ssize_t)bytes) {
        if (errno != EINTR)
            g_error("the kernel gives no random bytes: %s", g_strerror(errno));
    }
    GString *digits = g_string_sized_new(2 * bytes);
    for (size_t i = 0; i < bytes; i++)
        g_string_append_printf(digits, "%02x", drawn[i]);
    return g_string_free(digits, false);
}

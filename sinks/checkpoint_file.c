#include "sinks/checkpoint_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHECKPOINT_FORMAT = 1
};

char *checkpoint_file_path(const char *data_dir, const char *changefeed_id) {
    return g_build_filename(data_dir, "checkpoints", changefeed_id, NULL);
}

bool checkpoint_file_read(const char *path, Pb__Mark **checkpoint, GError **error) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, &bytes, &size, &cause))
        return g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
               fail(error, "could not read the checkpoint: %s\nhint: Let this user read the data folder.",
                    cause->message);
    if (size > 0 && (uint8_t)bytes[0] > CHECKPOINT_FORMAT)
        return fail(
            error,
            "%s has format %u, and this ringfeed reads up to %d\nhint: Run the newer ringfeed that wrote it.",
            path, (uint8_t)bytes[0], CHECKPOINT_FORMAT);
    *checkpoint = size > 1 ? pb__mark__unpack(NULL, size - 1, (const uint8_t *)bytes + 1) : NULL;
    return *checkpoint != NULL ||
           fail(error, "%s is damaged\nhint: Delete it, and say where to go on with --start-at.", path);
}

bool checkpoint_file_write(const char *path, const Pb__Mark *checkpoint, GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, S_IRWXU);
    g_auto(Buffer) bytes = {0};
    buffer_add_byte(&bytes, CHECKPOINT_FORMAT);
    message_pack(checkpoint, &bytes);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents(path, (const char *)bytes.data, (gssize)bytes.size, &cause) ||
           fail_as(error, RF_ERROR_PASSING,
                   "could not save the checkpoint: %s\nhint: Free some space in the data folder.",
                   cause->message);
}

static bool delete_file(const char *path, GError **error) {
    return unlink(path) == 0 || errno == ENOENT ||
           fail(error, "could not delete %s: %s\nhint: Let this user write to the data folder.", path,
                g_strerror(errno));
}

bool checkpoint_file_forget(const char *data_dir, const char *changefeed_id, GError **error) {
    static const char *const endings[] = {".copying", ".progress", ".tables"};
    g_autofree char *checkpoint = checkpoint_file_path(data_dir, changefeed_id);
    g_autofree char *rules = g_build_filename(data_dir, "rules", changefeed_id, NULL);
    if (!delete_file(checkpoint, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *companion = g_strconcat(checkpoint, endings[i], NULL);
        if (!delete_file(companion, error))
            return false;
    }
    return delete_file(rules, error);
}

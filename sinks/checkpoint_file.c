#include "sinks/checkpoint_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHECKPOINT_FORMAT = 1
};

static const char *const endings[SINK_FILE_KINDS] = {
    [SINK_FILE_CHECKPOINT] = "",    [SINK_FILE_COPYING] = ".copying", [SINK_FILE_PROGRESS] = ".progress",
    [SINK_FILE_TABLES] = ".tables", [SINK_FILE_RULES] = "",           [SINK_FILE_PINS] = ".pins",
};

char *sink_file_path(const char *data_dir, const char *changefeed_id, SinkFileKind kind) {
    g_autofree char *name = g_strconcat(changefeed_id, endings[kind], NULL);
    return g_build_filename(data_dir, kind == SINK_FILE_RULES ? "rules" : "checkpoints", name, NULL);
}

char *sink_file_owner(const char *name) {
    for (SinkFileKind kind = 0; kind < SINK_FILE_KINDS; kind++) {
        if (endings[kind][0] != '\0' && g_str_has_suffix(name, endings[kind]))
            return g_strndup(name, strlen(name) - strlen(endings[kind]));
    }
    return g_strdup(name);
}

char *checkpoint_file_path(const char *data_dir, const char *changefeed_id) {
    return sink_file_path(data_dir, changefeed_id, SINK_FILE_CHECKPOINT);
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

bool sink_file_delete(const char *data_dir, const char *changefeed_id, SinkFileKind kind, GError **error) {
    g_autofree char *path = sink_file_path(data_dir, changefeed_id, kind);
    return unlink(path) == 0 || errno == ENOENT ||
           fail(error, "could not delete %s: %s\nhint: Let this user write to the data folder.", path,
                g_strerror(errno));
}

bool checkpoint_file_forget(const char *data_dir, const char *changefeed_id, GError **error) {
    for (SinkFileKind kind = 0; kind < SINK_FILE_KINDS; kind++) {
        if (!sink_file_delete(data_dir, changefeed_id, kind, error))
            return false;
    }
    return true;
}

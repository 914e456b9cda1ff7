#include "appliance/coordinator/cluster/file_set.h"

#include "appliance/changefeed/legs.h"

#include <sys/stat.h>

enum {
    READS_MAX = 16
};

void file_set_clear(FileSet *set) {
    for (SinkFileKind kind = 0; kind < SINK_FILE_KINDS; kind++)
        g_clear_pointer(&set->contents[kind], g_bytes_unref);
}

static bool read_once(FileSet *set, const char *data_dir, const char *leg_id, GError **error) {
    file_set_clear(set);
    for (SinkFileKind kind = 0; kind < SINK_FILE_KINDS; kind++) {
        g_autofree char *path = sink_file_path(data_dir, leg_id, kind);
        g_autoptr(GError) cause = NULL;
        char *bytes = NULL;
        gsize size = 0;
        if (g_file_get_contents(path, &bytes, &size, &cause))
            set->contents[kind] = g_bytes_new_take(bytes, size);
        else if (!g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
            return fail(error, "%s\nhint: Let this user read the data folder.", cause->message);
    }
    return true;
}

static bool are_equal(const FileSet *left, const FileSet *right) {
    for (SinkFileKind kind = 0; kind < SINK_FILE_KINDS; kind++) {
        GBytes *one = left->contents[kind];
        GBytes *other = right->contents[kind];
        if (one == NULL || other == NULL ? one != other : !g_bytes_equal(one, other))
            return false;
    }
    return true;
}

/* Each file is replaced whole. So if two readings agree, all files were like that between them. */
bool file_set_read(FileSet *set, const char *data_dir, const char *leg_id, GError **error) {
    g_auto(FileSet) other = {0};
    for (int reads = 0; reads < READS_MAX; reads++) {
        if (!read_once(reads % 2 == 0 ? set : &other, data_dir, leg_id, error))
            return false;
        if (reads > 0 && are_equal(set, &other))
            return true;
    }
    return fail_as(error, RF_ERROR_PASSING, "the files of %s keep changing\nhint: Try again.", leg_id);
}

bool file_replace(const char *path, Slice content, GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, S_IRWXU);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents_full(path, (const char *)content.data, (gssize)content.size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    S_IRUSR | S_IWUSR, &cause) ||
           fail_as(error, RF_ERROR_PASSING, "%s\nhint: Free some space in the data folder.", cause->message);
}

bool file_set_write(const FileSet *set, const char *data_dir, const char *leg_id, GError **error) {
    if (!checkpoint_file_forget(data_dir, leg_id, error))
        return false;
    for (SinkFileKind kind = 0; kind < SINK_FILE_KINDS; kind++) {
        GBytes *content = set->contents[kind];
        g_autofree char *path = sink_file_path(data_dir, leg_id, kind);
        if (content != NULL &&
            !file_replace(path, slice_of(g_bytes_get_data(content, NULL), g_bytes_get_size(content)), error))
            return false;
    }
    return true;
}

static void find_legs_in(const char *folder, const char *prefix, GHashTable *leg_ids) {
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    const char *name = NULL;
    while (names != NULL && (name = g_dir_read_name(names)) != NULL) {
        if (g_str_has_prefix(name, prefix))
            g_hash_table_add(leg_ids, sink_file_owner(name));
    }
}

void file_set_find_legs(const char *data_dir, const char *changefeed_id, GHashTable *leg_ids) {
    static const SinkFileKind one_of_each_folder[] = {SINK_FILE_CHECKPOINT, SINK_FILE_RULES};
    g_autofree char *prefix = g_strconcat(changefeed_id, LEG_ID_SEPARATOR, NULL);
    g_hash_table_add(leg_ids, g_strdup(changefeed_id));
    for (size_t i = 0; i < G_N_ELEMENTS(one_of_each_folder); i++) {
        g_autofree char *path = sink_file_path(data_dir, changefeed_id, one_of_each_folder[i]);
        g_autofree char *folder = g_path_get_dirname(path);
        find_legs_in(folder, prefix, leg_ids);
    }
}

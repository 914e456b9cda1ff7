#include "sinks/copy_memory.h"

#include <sys/stat.h>
#include <unistd.h>

struct CopyMemory {
    GMutex lock;
    char *path;
    const SinkKeeper *keeper;
    bool has_file;
    bool was_cut_short;
    GHashTable *begun;
};

CopyMemory *copy_memory_load(const char *checkpoint_path, const SinkKeeper *keeper) {
    CopyMemory *memory = g_new0(CopyMemory, 1);
    g_mutex_init(&memory->lock);
    memory->path = g_strconcat(checkpoint_path, ".copying", NULL);
    memory->keeper = keeper;
    memory->has_file = g_file_test(memory->path, G_FILE_TEST_EXISTS);
    memory->was_cut_short = memory->has_file;
    memory->begun = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return memory;
}

void copy_memory_free(CopyMemory *memory) {
    g_mutex_clear(&memory->lock);
    g_free(memory->path);
    g_hash_table_unref(memory->begun);
    g_free(memory);
}

static bool create_file(const char *path, GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, S_IRWXU);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    S_IRUSR | S_IWUSR, &cause) ||
           fail_as(error, RF_ERROR_PASSING,
                   "could not note the copy: %s\nhint: Free some space in the data folder.", cause->message);
}

/* The write that waits for this may be half sent, so it cannot just be tried again. */
static bool keep_file(const CopyMemory *memory, GError **error) {
    g_autoptr(GError) cause = NULL;
    return sink_keep_files(memory->keeper, &cause) ||
           fail_as(error, RF_ERROR_PASSING, "could not note the copy: %s", cause->message);
}

bool copy_memory_begin(CopyMemory *memory, const char *table, bool *is_repeat, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    *is_repeat = !g_hash_table_add(memory->begun, g_strdup(table)) || memory->was_cut_short;
    memory->has_file = memory->has_file || (create_file(memory->path, error) && keep_file(memory, error));
    return memory->has_file;
}

void copy_memory_end(CopyMemory *memory) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    if (memory->has_file) {
        unlink(memory->path);
        sink_keep_files_soon(memory->keeper);
    }
    memory->has_file = false;
    memory->was_cut_short = false;
    g_hash_table_remove_all(memory->begun);
}

#include "sinks/kafka/active_tables.h"

#include "proto/buffer.h"
#include "proto/span.h"

#include <sys/stat.h>

enum {
    TABLES_FORMAT = 1
};

struct ActiveTables {
    GMutex lock;
    char *path;
    GHashTable *spans;
    bool has_changed;
};

static bool read_file(ActiveTables *tables, GError **error) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(tables->path, &bytes, &size, &cause))
        return g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
               fail(error, "could not read the list of tables: %s\nhint: Let this user read the data folder.",
                    cause->message);
    if ((uint8_t)bytes[0] > TABLES_FORMAT)
        return fail(error, "%s has a newer format than %d\nhint: Run the newer ringfeed that wrote it.",
                    tables->path, TABLES_FORMAT);
    for (gsize start = 1; start < size; start += strlen(bytes + start) + 1)
        g_hash_table_add(tables->spans, g_strdup(bytes + start));
    return true;
}

ActiveTables *active_tables_load(const char *checkpoint_path, GError **error) {
    ActiveTables *tables = g_new(ActiveTables, 1);
    *tables = (ActiveTables){.path = g_strconcat(checkpoint_path, ".tables", NULL),
                             .spans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                             .has_changed = true};
    g_mutex_init(&tables->lock);
    if (read_file(tables, error))
        return tables;
    active_tables_free(tables);
    return NULL;
}

void active_tables_free(ActiveTables *tables) {
    g_mutex_clear(&tables->lock);
    g_hash_table_unref(tables->spans);
    g_free(tables->path);
    g_free(tables);
}

void active_tables_add(ActiveTables *tables, const char *database, const char *table) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tables->lock);
    g_hash_table_add(tables->spans, span_name(database, table));
    tables->has_changed = true; /* Its topic may be new, even if the table is not. */
}

static gboolean is_in_database(void *span, void *value, void *database) {
    (void)value;
    return span_is_in(span, database);
}

void active_tables_remove(ActiveTables *tables, const char *database, const char *table) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tables->lock);
    g_autofree char *span = span_name(database, table);
    if (table[0] == '\0')
        tables->has_changed |=
            g_hash_table_foreach_remove(tables->spans, is_in_database, (char *)database) > 0;
    else
        tables->has_changed |= g_hash_table_remove(tables->spans, span);
}

/* NULL if nothing has changed. */
static GPtrArray *take_changed_list(ActiveTables *tables) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tables->lock);
    if (!tables->has_changed)
        return NULL;
    tables->has_changed = false;
    GPtrArray *spans = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter all;
    void *span = NULL;
    g_hash_table_iter_init(&all, tables->spans);
    while (g_hash_table_iter_next(&all, &span, NULL))
        g_ptr_array_add(spans, g_strdup(span));
    return spans;
}

bool active_tables_save(ActiveTables *tables, GPtrArray **spans, GError **error) {
    *spans = take_changed_list(tables);
    if (*spans == NULL)
        return true;
    g_auto(Buffer) bytes = {0};
    buffer_add_byte(&bytes, TABLES_FORMAT);
    for (guint i = 0; i < (*spans)->len; i++)
        buffer_add(&bytes, (*spans)->pdata[i], strlen((*spans)->pdata[i]) + 1);
    g_autofree char *folder = g_path_get_dirname(tables->path);
    g_mkdir_with_parents(folder, S_IRWXU);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents(tables->path, (const char *)bytes.data, (gssize)bytes.size, &cause) ||
           fail_as(error, RF_ERROR_PASSING,
                   "could not save the list of tables: %s\nhint: Free some space in the data folder.",
                   cause->message);
}

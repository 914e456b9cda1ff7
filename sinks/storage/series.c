#include "sinks/storage/series.h"

#include "sinks/storage/layout.h"

enum {
    INDEX_BYTES_MAX = 256
};

static bool read_index(const Series *series, ObjectStore *store, uint64_t *number, GError **error) {
    g_autofree char *key = g_strconcat(series->data_folder, LAYOUT_INDEX, NULL);
    g_auto(Buffer) text = {0};
    bool is_found = false;
    *number = 0;
    if (!object_get(store, key, INDEX_BYTES_MAX, &text, &is_found, error))
        return false;
    return !is_found || layout_read_data_name(buffer_text(&text), number) ||
           fail(error, "%s/%s names no data file\nhint: Write the name of that folder's last file into it.",
                object_store_location(store), key);
}

/* A kill can leave a file that the index does not name yet. */
static bool find_next_number(Series *series, ObjectStore *store, const StorageSettings *settings,
                             GError **error) {
    if (!read_index(series, store, &series->next_number, error))
        return false;
    for (bool is_taken = true; is_taken;) {
        g_autofree char *name = layout_data_name(settings, ++series->next_number);
        g_autofree char *key = g_strconcat(series->data_folder, name, NULL);
        if (!object_exists(store, key, &is_taken, error))
            return false;
    }
    return true;
}

static bool put_next(Series *series, ObjectStore *store, const StorageSettings *settings, Slice bytes,
                     GError **error) {
    g_autofree char *name = layout_data_name(settings, series->next_number++);
    g_autofree char *key = g_strconcat(series->data_folder, name, NULL);
    bool is_put = false;
    if (!object_put_new(store, key, bytes, &is_put, error))
        return false;
    if (!is_put)
        return fail_as(error, RF_ERROR_PASSING,
                       "someone else has written %s/%s\nhint: If this comes again, stop the other changefeed "
                       "that writes there.",
                       object_store_location(store), key);
    g_autofree char *index_key = g_strconcat(series->data_folder, LAYOUT_INDEX, NULL);
    g_autofree char *line = g_strconcat(name, "\n", NULL);
    return object_replace(store, index_key, slice_of_text(line), error);
}

bool series_add(Series *series, ObjectStore *store, const StorageSettings *settings, const char *folder,
                uint64_t version, Slice bytes, GError **error) {
    int64_t now_s = g_get_real_time() / G_USEC_PER_SEC;
    series->newest_s = MAX(series->newest_s, now_s);
    g_autofree char *date = layout_date(settings, series->newest_s);
    g_autofree char *data_folder = layout_data_folder(folder, version, date);
    if (g_strcmp0(data_folder, series->data_folder) != 0) {
        g_free(series->data_folder);
        series->data_folder = g_steal_pointer(&data_folder);
        if (!find_next_number(series, store, settings, error))
            return false;
    }
    return put_next(series, store, settings, bytes, error);
}

void series_clear(Series *series) {
    g_clear_pointer(&series->data_folder, g_free);
}

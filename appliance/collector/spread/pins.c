#include "appliance/collector/spread/pins.h"

#include "sinks/checkpoint_file.h"

#include <sys/stat.h>

enum {
    PINS_FORMAT = 1
};

static char *path_of(const Feed *feed) {
    return sink_file_path(process_settings(feed->process)->data_dir, feed->definition->id, SINK_FILE_PINS);
}

/* The bytes have a NUL after their end. */
static bool parse(const char *bytes, size_t size, GHashTable *pins) {
    if (size == 0 || bytes[0] != PINS_FORMAT)
        return false;
    const char *end = bytes + size;
    for (const char *name = bytes + 1; name < end;) {
        const char *appliance = name + strlen(name) + 1;
        if (appliance >= end || appliance + strlen(appliance) == end)
            return false;
        g_hash_table_insert(pins, g_strdup(name), g_strdup(appliance));
        name = appliance + strlen(appliance) + 1;
    }
    return true;
}

GHashTable *pins_load(const Feed *feed) {
    GHashTable *pins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *path = path_of(feed);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_autoptr(GError) cause = NULL;
    bool is_read = g_file_get_contents(path, &bytes, &size, &cause)
                       ? parse(bytes, size, pins)
                       : g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT);
    if (!is_read)
        g_warning("changefeed %s does not know where its tables were moved to: %s\nhint: Move them again.",
                  feed->definition->id,
                  cause != NULL ? cause->message : "the note is damaged, or from a newer ringfeed");
    return pins;
}

static void add_pin(void *name, void *appliance, void *bytes) {
    buffer_add(bytes, name, strlen(name) + 1);
    buffer_add(bytes, appliance, strlen(appliance) + 1);
}

void pins_save(const Feed *feed, GHashTable *pins) {
    g_auto(Buffer) bytes = {0};
    buffer_add_byte(&bytes, PINS_FORMAT);
    g_hash_table_foreach(pins, add_pin, &bytes);
    g_autofree char *path = path_of(feed);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, S_IRWXU);
    g_autoptr(GError) cause = NULL;
    if (g_file_set_contents(path, (const char *)bytes.data, (gssize)bytes.size, &cause))
        sink_keep_files_soon(&feed->sink->keeper);
    else
        g_warning("changefeed %s will forget this move at its next start: %s\nhint: Free some space in the "
                  "data folder.",
                  feed->definition->id, cause->message);
}

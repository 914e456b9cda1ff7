#include "sinks/storage/versions.h"

#include "proto/event_kinds.h"
#include "proto/span.h"
#include "sinks/codec/ddl_action_number.h"
#include "sinks/storage/layout.h"

#include <jansson.h>

enum {
    SCHEMA_FILE_BYTES_MAX = 1 << 30
};

typedef struct {
    uint64_t number;
    uint32_t crc;
} Version;

static bool add_version(const ObjectInfo *object, void *versions, GError **error) {
    (void)error;
    Version version;
    if (layout_read_schema_key(object->key, &version.number, &version.crc))
        g_array_append_val((GArray *)versions, version);
    return true;
}

static int compare_versions(const void *a, const void *b) {
    uint64_t first = ((const Version *)a)->number;
    uint64_t second = ((const Version *)b)->number;
    return (first > second) - (first < second);
}

/* In rising order. */
static GArray *list_versions(ObjectStore *store, const char *folder, GError **error) {
    g_autofree char *prefix = g_strconcat(folder, LAYOUT_SCHEMA_PREFIX, NULL);
    g_autoptr(GArray) versions = g_array_new(false, false, sizeof(Version));
    if (!object_walk(store, prefix, add_version, versions, error))
        return NULL;
    g_array_sort(versions, compare_versions);
    return g_steal_pointer(&versions);
}

static guint count_up_to(const GArray *versions, uint64_t number) {
    guint count = 0;
    while (count < versions->len && g_array_index(versions, Version, count).number <= number)
        count++;
    return count;
}

/* *is_there: the store now has exactly this file, be it from an earlier try. */
static bool put_file(ObjectStore *store, const SchemaFile *file, bool *is_there, GError **error) {
    g_autofree char *folder = layout_folder(file->database, file->table);
    g_autofree char *key = layout_schema_key(folder, file->version, schema_file_crc(file));
    g_auto(Buffer) text = {0};
    schema_file_print(file, &text);
    if (!object_put_new(store, key, buffer_slice(&text), is_there, error))
        return false;
    if (*is_there)
        return true;
    g_auto(Buffer) present = {0};
    bool is_found = false;
    if (!object_get(store, key, SCHEMA_FILE_BYTES_MAX, &present, &is_found, error))
        return false;
    *is_there = slice_equal(buffer_slice(&present), buffer_slice(&text));
    return true;
}

/* A reader takes up a version once `metadata` has passed it. Changes get their own ts, so that all rows of
 * the version before are written by then. A copy takes the lowest number, to leave room for another try. */
bool versions_for_rows(ObjectStore *store, SchemaFile file, uint64_t ts, bool are_copied, RowVersion *version,
                       GError **error) {
    g_autofree char *folder = layout_folder(file.database, file.table);
    g_autoptr(GArray) versions = list_versions(store, folder, error);
    if (versions == NULL)
        return false;
    guint count = count_up_to(versions, are_copied ? UINT64_MAX : ts + VERSION_ROOM);
    const Version *last = count == 0 ? NULL : &g_array_index(versions, Version, count - 1);
    version->next = count < versions->len ? g_array_index(versions, Version, count).number : UINT64_MAX;
    if (last != NULL && last->crc == schema_file_crc(&file)) {
        version->number = last->number;
        return true;
    }
    if (last == NULL)
        version->number = are_copied ? ts - MIN(ts - 1, VERSION_ROOM) : ts;
    else
        version->number = are_copied ? last->number + 1 : MAX(ts, last->number + 1);
    file.version = version->number;
    bool is_there = false;
    return put_file(store, &file, &is_there, error);
}

bool versions_add_ddl(ObjectStore *store, SchemaFile file, GError **error) {
    for (bool is_there = false; !is_there; file.version++) {
        if (!put_file(store, &file, &is_there, error))
            return false;
    }
    return true;
}

static int number_of(EventKind kind) {
    return ddl_action_number(&(DdlEvent){.whole = &(Pb__Ddl){.events = EVENT_BIT(kind)}});
}

static bool add_own_ddl(ObjectStore *store, SchemaFile file, const char *verb, GError **error) {
    g_autofree char *span = span_name(file.database, file.table);
    g_autofree char *name = g_utf8_make_valid(span, -1);
    g_autofree char *query = g_strconcat(verb, " ", name, NULL);
    file.query = slice_of_text(query);
    return versions_add_ddl(store, file, error);
}

bool versions_drop_earlier(ObjectStore *store, const char *database, const char *table, uint64_t version,
                           GError **error) {
    g_autofree char *folder = layout_folder(database, table);
    g_autoptr(GArray) versions = list_versions(store, folder, error);
    if (versions == NULL)
        return false;
    SchemaFile file = {database, table, version - 1, .action = number_of(EVENT_DROP_TABLE)};
    return count_up_to(versions, file.version - 1) == 0 ||
           add_own_ddl(store, file, "DROP TABLE IF EXISTS", error);
}

static bool is_creation(ObjectStore *store, const char *folder, Version version, bool *creates,
                        GError **error) {
    g_autofree char *key = layout_schema_key(folder, version.number, version.crc);
    g_auto(Buffer) text = {0};
    bool is_found = false;
    if (!object_get(store, key, SCHEMA_FILE_BYTES_MAX, &text, &is_found, error))
        return false;
    json_t *file = json_loadb(buffer_text(&text), text.size, JSON_ALLOW_NUL, NULL);
    *creates = json_integer_value(json_object_get(file, "Type")) == number_of(EVENT_CREATE_TABLE);
    json_decref(file);
    return true;
}

bool versions_clear(ObjectStore *store, const char *database, const char *table, uint64_t ts,
                    GError **error) {
    g_autofree char *folder = layout_folder(database, table);
    g_autoptr(GArray) versions = list_versions(store, folder, error);
    if (versions == NULL || versions->len == 0)
        return versions != NULL;
    Version last = g_array_index(versions, Version, versions->len - 1);
    bool is_empty = false;
    if (versions->len == 1 && !is_creation(store, folder, last, &is_empty, error))
        return false;
    if (is_empty)
        return true;
    if (last.number + 2 > ts)
        return fail_as(error, RF_ERROR_PASSING,
                       "its copy has started over so often that no version is left before the snapshot\n"
                       "hint: It goes on after the next write to the source; FLUSH BINARY LOGS will do.");
    SchemaFile file = {database, table, last.number + 1, .action = number_of(EVENT_TRUNCATE_TABLE)};
    return add_own_ddl(store, file, "TRUNCATE TABLE", error);
}

static bool note_newest(const ObjectInfo *object, void *data, GError **error) {
    (void)error;
    uint64_t *newest = data;
    Version version;
    if (layout_read_schema_key(object->key, &version.number, &version.crc))
        *newest = MAX(*newest, version.number);
    return true;
}

bool versions_find_newest(ObjectStore *store, uint64_t *newest, GError **error) {
    *newest = 0;
    return object_walk(store, "", note_newest, newest, error);
}

#include "sinks/objects/backend.h"

ObjectStore *object_store_open_with(const char *uri, const char *setting, Parameters *parameters,
                                    GError **error) {
    bool is_folder = g_ascii_strncasecmp(uri, "file://", strlen("file://")) == 0;
    if (!is_folder && g_ascii_strncasecmp(uri, "s3://", strlen("s3://")) != 0) {
        fail(error, "%s names neither a folder nor a bucket\nhint: Give file:///path or s3://bucket/prefix.",
             setting);
        return NULL;
    }
    const char *start = strstr(uri, "://") + strlen("://");
    g_autofree char *place = g_uri_unescape_segment(start, start + strcspn(start, "?"), NULL);
    if (place == NULL || !g_utf8_validate(place, -1, NULL)) {
        fail(error, "the path in %s cannot be read\nhint: Give UTF-8, and write %% as %%25.", setting);
        return NULL;
    }
    for (size_t length = strlen(place); length > 1 && place[length - 1] == '/'; length--)
        place[length - 1] = '\0';
    if (is_folder)
        return folder_store_open(place, setting, error);
    return s3_store_open(place, setting, parameters, error);
}

/* The readers of parameters take every URI for the sink's. */
static void name_setting(GError **error, const char *setting) {
    if (error == NULL)
        return;
    GString *message = g_string_new((*error)->message);
    g_string_replace(message, "--sink-uri", setting, 1);
    g_free((*error)->message);
    (*error)->message = g_string_free(message, false);
}

ObjectStore *object_store_open(const char *uri, const char *setting, GError **error) {
    const char *query = strchr(uri, '?');
    g_autoptr(Parameters) parameters = parameters_parse(query == NULL ? NULL : query + 1, error);
    g_autoptr(ObjectStore) store =
        parameters == NULL ? NULL : object_store_open_with(uri, setting, parameters, error);
    if (store != NULL && parameters_check_all_known(parameters, error))
        return g_steal_pointer(&store);
    name_setting(error, setting);
    return NULL;
}

void object_store_admit_readers(ObjectStore *store) {
    store->is_for_readers = true;
}

void object_store_obey_lease(ObjectStore *store, const SinkLease *lease) {
    store->lease = lease;
    store->is_abandoned = g_atomic_rc_box_new0(atomic_bool);
}

bool object_store_is_in_cluster(const ObjectStore *store) {
    return store->lease != NULL && store->lease->is_held != NULL;
}

/* After a handover the lease is still held, while a write that a slow disk has kept may be under way. */
bool object_store_may_change(const ObjectStore *store, GError **error) {
    if (!object_store_is_in_cluster(store))
        return true;
    if (atomic_load(store->is_abandoned))
        return fail_as(error, RF_ERROR_PASSING, "the changefeed's run has ended");
    return sink_lease_check(*store->lease, error);
}

ObjectStore *object_store_clone(const ObjectStore *store) {
    ObjectStore *clone = store->ops->clone(store);
    clone->is_for_readers = store->is_for_readers;
    clone->lease = store->lease;
    if (store->is_abandoned != NULL)
        clone->is_abandoned = g_atomic_rc_box_acquire(store->is_abandoned);
    return clone;
}

void object_store_abandon(ObjectStore *store) {
    if (store->is_abandoned != NULL)
        atomic_store(store->is_abandoned, true);
    if (store->ops->abandon != NULL)
        store->ops->abandon(store);
}

void object_store_free(ObjectStore *store) {
    g_clear_pointer(&store->is_abandoned, g_atomic_rc_box_release);
    g_free(store->location);
    store->ops->free(store);
}

const char *object_store_location(const ObjectStore *store) {
    return store->location;
}

static bool is_plain_part(const char *part, size_t length) {
    return length > 2 || strspn(part, ".") < length;
}

/* The last part of a prefix is only the start of a name, so anything may stand there. */
static bool check_path(const ObjectStore *store, const char *path, bool is_prefix, GError **error) {
    for (const char *part = path;;) {
        size_t length = strcspn(part, "/");
        bool is_last = part[length] == '\0';
        if (!is_plain_part(part, length) && !(is_last && is_prefix))
            return fail(error, "\"%s\" is no name for an object in %s\nhint: Please report this fault.", path,
                        store->location);
        if (is_last)
            return true;
        part += length + 1;
    }
}

bool object_put(ObjectStore *store, const char *key, Slice bytes, GError **error) {
    return check_path(store, key, false, error) && store->ops->put(store, key, bytes, NULL, error);
}

bool object_replace(ObjectStore *store, const char *key, Slice bytes, GError **error) {
    return check_path(store, key, false, error) && store->ops->replace(store, key, bytes, error);
}

bool object_put_new(ObjectStore *store, const char *key, Slice bytes, bool *is_put, GError **error) {
    *is_put = false;
    return check_path(store, key, false, error) && store->ops->put(store, key, bytes, is_put, error);
}

bool object_get(ObjectStore *store, const char *key, size_t most_bytes, Buffer *out, bool *is_found,
                GError **error) {
    *is_found = false;
    out->size = 0;
    return check_path(store, key, false, error) &&
           store->ops->get(store, key, most_bytes, out, is_found, error);
}

bool object_fail_too_large(const ObjectStore *store, const char *key, size_t most_bytes, GError **error) {
    return fail(error,
                "%s/%s has more than the %zu bytes that ringfeed would have put there\n"
                "hint: Move it away, or give ringfeed a place of its own.",
                store->location, key, most_bytes);
}

bool object_exists(ObjectStore *store, const char *key, bool *is_found, GError **error) {
    *is_found = false;
    return check_path(store, key, false, error) && store->ops->exists(store, key, is_found, error);
}

bool object_delete(ObjectStore *store, const char *key, GError **error) {
    return check_path(store, key, false, error) && object_store_may_change(store, error) &&
           store->ops->delete (store, key, error);
}

bool object_walk(ObjectStore *store, const char *prefix, ObjectVisitor visit, void *data, GError **error) {
    return check_path(store, prefix, true, error) && store->ops->walk(store, prefix, visit, data, error);
}

static bool add_to_list(const ObjectInfo *object, void *list, GError **error) {
    (void)error;
    ObjectInfo copy = *object;
    copy.key = g_strdup(object->key);
    g_array_append_val((GArray *)list, copy);
    return true;
}

static void object_info_clear(void *object) {
    g_free(((ObjectInfo *)object)->key);
}

GArray *object_infos_new(void) {
    GArray *list = g_array_new(false, false, sizeof(ObjectInfo));
    g_array_set_clear_func(list, object_info_clear);
    return list;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const ObjectInfo *)a)->key, ((const ObjectInfo *)b)->key);
}

GArray *object_list(ObjectStore *store, const char *prefix, GError **error) {
    g_autoptr(GArray) list = object_infos_new();
    if (!object_walk(store, prefix, add_to_list, list, error))
        return NULL;
    g_array_sort(list, compare_keys);
    return g_steal_pointer(&list);
}

/* Objects in an S3 bucket. */
#include "sinks/objects/backend.h"
#include "sinks/objects/s3_request.h"

#define IF_MISSING "if-none-match: *"

enum {
    PAGE_BYTES_MAX = 16 << 20,
    SHORT_ANSWER_BYTES = 4096,
    REPLACE_TRIES = 3,
    HTTP_PRECONDITION_FAILED = 412,
    HTTP_RANGE_NOT_SATISFIABLE = 416,
};

typedef struct {
    ObjectStore store;
    S3Address *address;
    CURL *curl; /* Keeps the connection. Made at first need. */
} S3Store;

static bool send_request(ObjectStore *store, const S3Request *request, S3Answer *answer, GError **error) {
    S3Store *s3 = (S3Store *)store;
    if (s3->curl == NULL)
        s3->curl = curl_easy_init();
    if (s3->curl == NULL)
        return fail(error, "libcurl could not start\nhint: Check its installation.");
    return s3_request_send(s3->curl, s3->address, request, answer, error);
}

static bool check_success(const S3Answer *answer, GError **error) {
    return s3_answer_is_success(answer) || s3_answer_fail(answer, error);
}

/* Returns false. */
static bool name_failure(const ObjectStore *store, const char *verb, const char *key, GError **error) {
    g_prefix_error(error, "could not %s %s/%s: ", verb, store->location, key);
    return false;
}

static bool fetch(ObjectStore *store, const char *key, size_t most_bytes, S3Answer *answer, GError **error) {
    S3Request request = {.method = "GET", .key = key, .most_bytes = most_bytes};
    return (send_request(store, &request, answer, error) &&
            (s3_answer_is_no_object(answer) || check_success(answer, error))) ||
           name_failure(store, "read", key, error);
}

static bool get(ObjectStore *store, const char *key, size_t most_bytes, Buffer *out, bool *is_found,
                GError **error) {
    S3Answer answer = {.body = out};
    if (!fetch(store, key, most_bytes, &answer, error))
        return false;
    if (!s3_answer_is_success(&answer)) {
        out->size = 0;
        return true;
    }
    *is_found = !answer.is_too_large;
    return *is_found || object_fail_too_large(store, key, most_bytes, error);
}

static bool holds(ObjectStore *store, const char *key, Slice bytes, bool *is_same, GError **error) {
    g_auto(Buffer) body = {0};
    S3Answer answer = {.body = &body};
    bool is_fetched = fetch(store, key, bytes.size, &answer, error);
    *is_same = is_fetched && s3_answer_is_success(&answer) && !answer.is_too_large &&
               slice_equal(buffer_slice(&body), bytes);
    return is_fetched;
}

/* `condition` is a header, or NULL. */
static bool send_put(ObjectStore *store, const char *key, Slice bytes, const char *condition,
                     S3Answer *answer, GError **error) {
    S3Request request = {
        .method = "PUT", .key = key, .header = condition, .body = bytes, .most_bytes = SHORT_ANSWER_BYTES};
    return (object_store_may_change(store, error) && send_request(store, &request, answer, error)) ||
           name_failure(store, "write", key, error);
}

static bool check_put(const ObjectStore *store, const char *key, const S3Answer *answer, GError **error) {
    return check_success(answer, error) || name_failure(store, "write", key, error);
}

static bool put(ObjectStore *store, const char *key, Slice bytes, bool *is_put, GError **error) {
    g_auto(Buffer) body = {0};
    S3Answer answer = {.body = &body};
    if (!send_put(store, key, bytes, is_put != NULL ? IF_MISSING : NULL, &answer, error))
        return false;
    /* What is in the way may come from this very call, whose first answer was lost. */
    if (is_put != NULL && answer.status == HTTP_PRECONDITION_FAILED)
        return !answer.was_repeated || holds(store, key, bytes, is_put, error);
    if (is_put != NULL)
        *is_put = s3_answer_is_success(&answer);
    return check_put(store, key, &answer, error);
}

/* The answer to a HEAD would not tell a missing object from a missing bucket. */
static bool look_for(ObjectStore *store, const char *key, S3Answer *answer, bool *is_found, GError **error) {
    S3Request request = {.method = "GET", .key = key, .header = "range: bytes=0-0", .most_bytes = 1};
    if (send_request(store, &request, answer, error)) {
        *is_found = s3_answer_is_success(answer) || answer->status == HTTP_RANGE_NOT_SATISFIABLE;
        if (*is_found || s3_answer_is_no_object(answer))
            return true;
        s3_answer_fail(answer, error);
    }
    return name_failure(store, "look for", key, error);
}

static bool exists(ObjectStore *store, const char *key, bool *is_found, GError **error) {
    g_auto(Buffer) body = {0};
    return look_for(store, key, &(S3Answer){.body = &body}, is_found, error);
}

/* Gives the header that holds only while the object is as it is now; NULL if the server tells no ETag. */
static bool find_condition(ObjectStore *store, const char *key, char **condition, GError **error) {
    g_auto(Buffer) body = {0};
    S3Answer answer = {.body = &body};
    bool is_found = false;
    if (!look_for(store, key, &answer, &is_found, error))
        return false;
    if (!is_found)
        *condition = g_strdup(IF_MISSING);
    else if (*answer.etag != '\0')
        *condition = g_strconcat("if-match: ", answer.etag, NULL);
    return true;
}

static bool replace(ObjectStore *store, const char *key, Slice bytes, GError **error) {
    g_autofree char *refused = NULL;
    for (unsigned tries = 0; tries < REPLACE_TRIES; tries++) {
        g_autofree char *condition = NULL;
        if (!find_condition(store, key, &condition, error))
            return false;
        /* A server that has refused a condition which still holds does not understand it. */
        bool is_understood = g_strcmp0(condition, refused) != 0;
        g_auto(Buffer) body = {0};
        S3Answer answer = {.body = &body};
        if (!send_put(store, key, bytes, is_understood ? condition : NULL, &answer, error))
            return false;
        if (answer.status != HTTP_PRECONDITION_FAILED && !s3_answer_is_no_object(&answer))
            return check_put(store, key, &answer, error);
        g_free(refused);
        refused = g_steal_pointer(&condition);
    }
    return fail_as(error, RF_ERROR_PASSING,
                   "someone else keeps writing %s/%s\nhint: Stop the other changefeed that writes there.",
                   store->location, key);
}

static bool delete_object(ObjectStore *store, const char *key, GError **error) {
    S3Request request = {.method = "DELETE", .key = key, .most_bytes = SHORT_ANSWER_BYTES};
    g_auto(Buffer) body = {0};
    S3Answer answer = {.body = &body};
    return (send_request(store, &request, &answer, error) &&
            (s3_answer_is_no_object(&answer) || check_success(&answer, error))) ||
           name_failure(store, "delete", key, error);
}

/* Takes NULL for the first page's token. */
static bool read_page(ObjectStore *store, const char *whole_prefix, const char *token, S3Page *page,
                      GError **error) {
    g_autoptr(GString) query = g_string_new(NULL);
    if (token != NULL) {
        g_string_append(query, "continuation-token=");
        g_string_append_uri_escaped(query, token, NULL, false);
        g_string_append_c(query, '&');
    }
    g_string_append(query, "list-type=2&prefix=");
    g_string_append_uri_escaped(query, whole_prefix, NULL, false);
    S3Request request = {.method = "GET", .query = query->str, .most_bytes = PAGE_BYTES_MAX};
    g_auto(Buffer) body = {0};
    S3Answer answer = {.body = &body};
    return send_request(store, &request, &answer, error) && check_success(&answer, error) &&
           s3_page_read(buffer_slice(&body), page, error);
}

static bool walk(ObjectStore *store, const char *prefix, ObjectVisitor visit, void *data, GError **error) {
    const char *root = ((S3Store *)store)->address->prefix;
    g_autofree char *whole_prefix = g_strconcat(root, prefix, NULL);
    g_autofree char *token = NULL;
    do {
        g_auto(S3Page) page = {0};
        if (!read_page(store, whole_prefix, token, &page, error))
            return name_failure(store, "list", prefix, error);
        for (guint i = 0; i < page.objects->len; i++) {
            ObjectInfo object = g_array_index(page.objects, ObjectInfo, i);
            /* Consoles make such objects to stand for empty folders. */
            if (!g_str_has_prefix(object.key, whole_prefix) || g_str_has_suffix(object.key, "/"))
                continue;
            object.key += strlen(root);
            if (!visit(&object, data, error))
                return false;
        }
        g_free(token);
        token = g_steal_pointer(&page.next_token);
    } while (token != NULL);
    return true;
}

static ObjectStore *clone_store(const ObjectStore *store) {
    S3Store *clone = g_new(S3Store, 1);
    *clone = (S3Store){.store = {.ops = store->ops, .location = g_strdup(store->location)},
                       .address = s3_address_ref(((const S3Store *)store)->address)};
    return &clone->store;
}

static void abandon(ObjectStore *store) {
    atomic_store(&((S3Store *)store)->address->is_abandoned, true);
}

static void free_store(ObjectStore *store) {
    S3Store *s3 = (S3Store *)store;
    g_clear_pointer(&s3->curl, curl_easy_cleanup);
    s3_address_unref(s3->address);
    g_free(s3);
}

ObjectStore *s3_store_open(const char *place, const char *setting, Parameters *parameters, GError **error) {
    static const ObjectStoreOps ops = {
        .clone = clone_store,
        .free = free_store,
        .put = put,
        .replace = replace,
        .get = get,
        .exists = exists,
        .delete = delete_object,
        .walk = walk,
        .abandon = abandon,
    };
    S3Address *address = s3_address_read(place, setting, parameters, error);
    if (address == NULL)
        return NULL;
    S3Store *s3 = g_new(S3Store, 1);
    *s3 =
        (S3Store){.store = {.ops = &ops, .location = g_strconcat("s3://", place, NULL)}, .address = address};
    return &s3->store;
}

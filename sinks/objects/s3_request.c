#include "sinks/objects/s3_request.h"

#include "proto/backoff.h"
#include "sinks/objects/s3_signature.h"

/* A signed MD5 guards the body instead, at a third of the cost of SHA-256. */
#define PAYLOAD_HASH "UNSIGNED-PAYLOAD"

enum {
    TRIES = 3,
    REFUSAL_BYTES_MAX = 64 << 10,
    UPLOAD_BUFFER_BYTES = 512 << 10,
    MD5_SIZE = 16,
};

typedef struct {
    CURL *curl;
    const S3Request *request;
    S3Answer *answer;
    size_t sent;
} Transfer;

static size_t give_body(char *room, size_t item_size, size_t count, void *data) {
    Transfer *transfer = data;
    Slice body = transfer->request->body;
    size_t size = MIN(item_size * count, body.size - transfer->sent);
    if (size > 0)
        memcpy(room, body.data + transfer->sent, size);
    transfer->sent += size;
    return size;
}

/* libcurl starts over when it finds that the server has closed an idle connection. */
static int rewind_body(void *data, curl_off_t offset, int origin) {
    if (offset != 0 || origin != SEEK_SET)
        return CURL_SEEKFUNC_CANTSEEK;
    ((Transfer *)data)->sent = 0;
    return CURL_SEEKFUNC_OK;
}

static size_t take_body(char *bytes, size_t item_size, size_t count, void *data) {
    Transfer *transfer = data;
    S3Answer *answer = transfer->answer;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &answer->status);
    size_t most = s3_answer_is_success(answer) ? transfer->request->most_bytes : REFUSAL_BYTES_MAX;
    size_t size = item_size * count;
    answer->is_too_large = size > most - answer->body->size;
    if (answer->is_too_large)
        return 0;
    buffer_add(answer->body, bytes, size);
    return size;
}

static size_t take_header(char *bytes, size_t item_size, size_t count, void *data) {
    static const char name[] = "etag:";
    S3Answer *answer = ((Transfer *)data)->answer;
    size_t size = item_size * count;
    if (size > strlen(name) && size < sizeof answer->etag &&
        g_ascii_strncasecmp(bytes, name, strlen(name)) == 0) {
        g_autofree char *value = g_strndup(bytes + strlen(name), size - strlen(name));
        g_strlcpy(answer->etag, g_strstrip(value), sizeof answer->etag);
    }
    return size;
}

/* libcurl calls this about once a second while it waits. */
static int must_give_up(void *address, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                        curl_off_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return atomic_load(&((S3Address *)address)->is_abandoned);
}

static char *md5_header(Slice body) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    uint8_t digest[MD5_SIZE];
    gsize size = sizeof digest;
    g_checksum_update(checksum, body.data, (gssize)body.size);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *text = g_base64_encode(digest, size);
    return g_strconcat("content-md5: ", text, NULL);
}

static bool is_put(const S3Request *request) {
    return g_str_equal(request->method, "PUT");
}

static GPtrArray *headers_of(const S3Address *address, const S3Request *request) {
    GPtrArray *headers = g_ptr_array_new_with_free_func(g_free);
    const char *host = strstr(address->bucket_url, "://") + strlen("://");
    g_ptr_array_add(headers, g_strdup_printf("host: %.*s", (int)strcspn(host, "/"), host));
    g_ptr_array_add(headers, g_strdup("x-amz-content-sha256: " PAYLOAD_HASH));
    if (address->session_token != NULL)
        g_ptr_array_add(headers, g_strconcat("x-amz-security-token: ", address->session_token, NULL));
    if (request->header != NULL)
        g_ptr_array_add(headers, g_strdup(request->header));
    if (is_put(request))
        g_ptr_array_add(headers, md5_header(request->body));
    for (guint i = 0; is_put(request) && i < address->put_headers->len; i++)
        g_ptr_array_add(headers, g_strdup(address->put_headers->pdata[i]));
    return headers;
}

static struct curl_slist *signed_headers(const S3Address *address, const S3Request *request,
                                         const char *url) {
    g_autoptr(GPtrArray) headers = headers_of(address, request);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_ptr_array_add(headers, g_strconcat("x-amz-date: ", time, NULL));
    const char *path = strchr(strstr(url, "://") + strlen("://"), '/');
    S3Signed parts = {request->method, path, request->query == NULL ? "" : request->query, time,
                      PAYLOAD_HASH};
    g_autofree char *signature = s3_signature(address, &parts, headers);
    g_ptr_array_add(headers, g_strconcat("authorization: ", signature, NULL));
    struct curl_slist *list = NULL;
    for (guint i = 0; i < headers->len; i++)
        list = curl_slist_append(list, headers->pdata[i]);
    return list;
}

/* Without the query. */
static char *url_of(const S3Address *address, const S3Request *request) {
    if (request->key == NULL)
        return g_strconcat(address->bucket_url, "/", NULL);
    g_autofree char *key = g_strconcat(address->prefix, request->key, NULL);
    g_autofree char *path = g_uri_escape_string(key, "/", false);
    return g_strconcat(address->bucket_url, "/", path, NULL);
}

static void set_options(Transfer *transfer, const S3Address *address) {
    CURL *curl = transfer->curl;
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "ringfeed/" RINGFEED_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)address->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)(address->timeout_ms / 1000));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, must_give_up);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, address);
    if (address->ca_file != NULL)
        curl_easy_setopt(curl, CURLOPT_CAINFO, address->ca_file);
    if (!is_put(transfer->request)) {
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->request->method);
        return;
    }
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)transfer->request->body.size);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)UPLOAD_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(curl, CURLOPT_READDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, rewind_body);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, transfer);
}

static CURLcode send_once(CURL *curl, const S3Address *address, const S3Request *request, S3Answer *answer,
                          char reason[CURL_ERROR_SIZE]) {
    Transfer transfer = {curl, request, answer, 0};
    set_options(&transfer, address);
    g_autofree char *url = url_of(address, request);
    g_autofree char *whole_url = g_strjoin("?", url, request->query, NULL);
    struct curl_slist *headers = signed_headers(address, request, url);
    /* Asking first costs a round trip, which only a large body is worth. */
    if (request->body.size < UPLOAD_BUFFER_BYTES)
        headers = curl_slist_append(headers, "Expect:");
    curl_easy_setopt(curl, CURLOPT_URL, whole_url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
    answer->body->size = 0;
    answer->is_too_large = false;
    answer->etag[0] = '\0';
    CURLcode outcome = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer->status);
    curl_easy_reset(curl);
    curl_slist_free_all(headers);
    return answer->is_too_large ? CURLE_OK : outcome;
}

static bool is_certificate_fault(CURLcode outcome) {
    return outcome == CURLE_PEER_FAILED_VERIFICATION || outcome == CURLE_SSL_CACERT_BADFILE;
}

static bool may_pass_at_once(CURLcode outcome, const S3Answer *answer) {
    if (outcome != CURLE_OK)
        return outcome != CURLE_OPERATION_TIMEDOUT && outcome != CURLE_ABORTED_BY_CALLBACK &&
               !is_certificate_fault(outcome);
    return answer->status >= 500 || answer->status == 409 || answer->status == 429;
}

bool s3_request_send(CURL *curl, const S3Address *address, const S3Request *request, S3Answer *answer,
                     GError **error) {
    if (address->access_key == NULL || address->secret_key == NULL)
        return fail(error, "there is no credential\nhint: Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY "
                           "for ringfeed, or add access-key and secret-access-key to the URI.");
    char reason[CURL_ERROR_SIZE] = "";
    CURLcode outcome = send_once(curl, address, request, answer, reason);
    for (unsigned failures = 1; failures < TRIES && may_pass_at_once(outcome, answer); failures++) {
        g_usleep((gulong)backoff_ms(failures) * 1000);
        answer->was_repeated = true;
        outcome = send_once(curl, address, request, answer, reason);
    }
    if (outcome == CURLE_OK)
        return true;
    if (is_certificate_fault(outcome))
        return fail(error, "%s\nhint: Add ca=/path/to/ca.pem to the URI, with the server's authority.",
                    reason);
    return fail_as(error, RF_ERROR_PASSING, "%s\nhint: Check that %s is up and can be reached.",
                   *reason != '\0' ? reason : curl_easy_strerror(outcome), address->bucket_url);
}

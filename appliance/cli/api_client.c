#include "appliance/cli/api_client.h"

#include "appliance/runtime/data_dir.h"
#include "proto/buffer.h"

#include <curl/curl.h>
#include <errno.h>
#include <unistd.h>

enum {
    ANSWER_BYTES_MAX = 64 << 20,
    CONNECT_LIMIT_S = 10,
    HTTP_OK = 200,
    HTTP_UNAVAILABLE = 503,
};

typedef struct {
    CURL *curl;
    struct curl_slist *headers;
    int folder_fd;
    Buffer answer;
    char cause[CURL_ERROR_SIZE];
} Call;

static void call_clear(Call *call) {
    curl_easy_cleanup(call->curl);
    curl_slist_free_all(call->headers);
    if (call->folder_fd >= 0)
        close(call->folder_fd);
    buffer_free(&call->answer);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Call, call_clear)

const char *json_text_at(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text == NULL ? "" : text;
}

long long json_number_at(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

static size_t take_answer(char *bytes, size_t one, size_t size, void *data) {
    (void)one;
    Buffer *answer = data;
    if (answer->size + size > ANSWER_BYTES_MAX)
        return 0;
    buffer_add(answer, bytes, size);
    return size;
}

static bool fail_no_appliance(const char *data_dir, int cause, GError **error) {
    return fail(error,
                "no appliance answers in %s: %s\nhint: Start one with `ringfeed run` or `ringfeed serve`, or "
                "give the --data-dir that it uses.",
                data_dir, g_strerror(cause));
}

static bool aim_at_folder(Call *call, const char *data_dir, GError **error) {
    g_autofree char *socket_path = data_dir_socket_path(data_dir, &call->folder_fd);
    if (socket_path == NULL)
        return fail_no_appliance(data_dir, errno, error);
    curl_easy_setopt(call->curl, CURLOPT_UNIX_SOCKET_PATH, socket_path);
    return true;
}

static void set_credentials(Call *call, const ApiClient *client) {
    if (client->token != NULL) {
        g_autofree char *header = g_strconcat("Authorization: Bearer ", client->token, NULL);
        call->headers = curl_slist_append(call->headers, header);
    }
    if (client->ca_file != NULL) {
        curl_easy_setopt(call->curl, CURLOPT_CAINFO, client->ca_file);
        curl_easy_setopt(call->curl, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(call->curl, CURLOPT_SSLCERT, client->certificate_file);
    curl_easy_setopt(call->curl, CURLOPT_SSLKEY, client->key_file);
}

static void set_request(Call *call, const char *method, const char *url, const json_t *body) {
    curl_easy_setopt(call->curl, CURLOPT_URL, url);
    curl_easy_setopt(call->curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(call->curl, CURLOPT_PROXY, ""); /* Bodies hold passwords. */
    if (!g_str_equal(method, "GET")) {
        g_autofree char *text = body == NULL ? g_strdup("") : json_dumps(body, JSON_COMPACT);
        curl_easy_setopt(call->curl, CURLOPT_COPYPOSTFIELDS, text);
        call->headers = curl_slist_append(call->headers, "Content-Type: application/json");
    }
    curl_easy_setopt(call->curl, CURLOPT_HTTPHEADER, call->headers);
}

static CURLcode perform(Call *call, unsigned timeout_s) {
    curl_easy_setopt(call->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(call->curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_LIMIT_S);
    curl_easy_setopt(call->curl, CURLOPT_TIMEOUT, (long)timeout_s);
    curl_easy_setopt(call->curl, CURLOPT_ERRORBUFFER, call->cause);
    curl_easy_setopt(call->curl, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(call->curl, CURLOPT_WRITEDATA, &call->answer);
    return curl_easy_perform(call->curl);
}

static void explain_silence(const Call *call, const ApiClient *client, CURLcode result, GError **error) {
    long cause = 0;
    curl_easy_getinfo(call->curl, CURLINFO_OS_ERRNO, &cause);
    bool was_cut_off = result == CURLE_OPERATION_TIMEDOUT || result == CURLE_GOT_NOTHING ||
                       result == CURLE_RECV_ERROR || result == CURLE_SEND_ERROR ||
                       result == CURLE_PARTIAL_FILE;
    if (client->server == NULL && result == CURLE_COULDNT_CONNECT)
        fail_no_appliance(client->data_dir, (int)cause, error);
    else if (client->server == NULL)
        fail_as(
            error, RF_ERROR_PASSING,
            "the appliance in %s did not answer\nhint: It may be restarting a role or stopping; try again.",
            client->data_dir);
    else if (was_cut_off)
        fail_as(error, RF_ERROR_PASSING,
                "the appliance at %s did not answer: %s\nhint: Try again; if it has --cert, write https://.",
                client->server, call->cause);
    else if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        fail(error, "could not trust %s: %s\nhint: Give --ca the authority that signed its certificate.",
             client->server, call->cause);
    else
        fail(error,
             "no appliance answers at %s: %s\nhint: Start one with `ringfeed serve`, or give its --server or "
             "--data-dir.",
             client->server, call->cause);
}

static json_t *read_answer(Call *call, GError **error) {
    long status = 0;
    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status);
    g_autoptr(json_t) json = json_loads(buffer_text(&call->answer), JSON_DECODE_ANY, NULL);
    if (json != NULL && status == HTTP_OK)
        return g_steal_pointer(&json);
    const char *message = json_text_at(json, "error_msg");
    if (message[0] == '\0')
        fail(error, "the answer, with status %ld, is not ringfeed's\nhint: Check --server.", status);
    else
        fail_as(error, status == HTTP_UNAVAILABLE ? RF_ERROR_PASSING : RF_ERROR_FATAL, "%s", message);
    return NULL;
}

json_t *api_client_call(const ApiClient *client, const char *method, const char *target, const json_t *body,
                        unsigned timeout_s, GError **error) {
    g_auto(Call) call = {.curl = curl_easy_init(), .folder_fd = -1};
    if (client->server == NULL && !aim_at_folder(&call, client->data_dir, error))
        return NULL;
    g_autofree char *url =
        g_strconcat(client->server == NULL ? "http://localhost" : client->server, target, NULL);
    set_credentials(&call, client);
    set_request(&call, method, url, body);
    CURLcode result = perform(&call, timeout_s);
    if (result == CURLE_OK)
        return read_answer(&call, error);
    explain_silence(&call, client, result, error);
    return NULL;
}

json_t *api_call(const char *data_dir, const char *method, const char *target, unsigned timeout_s,
                 GError **error) {
    return api_client_call(&(ApiClient){.data_dir = data_dir}, method, target, NULL, timeout_s, error);
}

#include "appliance/cli/api_client.h"

#include "appliance/runtime/data_dir.h"
#include "proto/buffer.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_BYTES = 16 << 10,
    ANSWER_BYTES_MAX = 64 << 20,
    HTTP_OK = 200,
    HTTP_UNAVAILABLE = 503,
};

const char *json_text_at(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text == NULL ? "" : text;
}

long long json_number_at(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

/* HTTP/1.0, so that the answer ends where the connection does. */
static bool exchange(int fd, const char *request, unsigned timeout_s, Buffer *answer) {
    struct timeval timeout = {.tv_sec = timeout_s};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    if (send(fd, request, strlen(request), MSG_NOSIGNAL) != (ssize_t)strlen(request))
        return false;
    ssize_t size = 0;
    while (answer->size < ANSWER_BYTES_MAX &&
           (size = read(fd, buffer_reserve(answer, READ_BYTES), READ_BYTES)) > 0)
        answer->size += (size_t)size;
    return size == 0;
}

json_t *api_call(const char *data_dir, const char *method, const char *target, unsigned timeout_s,
                 GError **error) {
    int fd = data_dir_connect(data_dir, error);
    if (fd < 0)
        return NULL;
    g_autofree char *request = g_strdup_printf("%s %s HTTP/1.0\r\nContent-Length: 0\r\n\r\n", method, target);
    g_auto(Buffer) answer = {0};
    bool is_whole = exchange(fd, request, timeout_s, &answer);
    close(fd);
    const char *status = strchr(buffer_text(&answer), ' ');
    const char *body = strstr(buffer_text(&answer), "\r\n\r\n");
    g_autoptr(json_t) json = is_whole && status != NULL && body != NULL ? json_loads(body, 0, NULL) : NULL;
    if (json == NULL) {
        fail_as(
            error, RF_ERROR_PASSING,
            "the appliance in %s did not answer\nhint: It may be restarting a role or stopping; try again.",
            data_dir);
        return NULL;
    }
    guint64 code = g_ascii_strtoull(status, NULL, 10);
    if (code == HTTP_OK)
        return g_steal_pointer(&json);
    fail_as(error, code == HTTP_UNAVAILABLE ? RF_ERROR_PASSING : RF_ERROR_FATAL, "%s",
            json_text_at(json, "error_msg"));
    return NULL;
}

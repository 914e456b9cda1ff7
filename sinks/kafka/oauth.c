#include "sinks/kafka/oauth.h"

#include "proto/buffer.h"

#include <curl/curl.h>
#include <jansson.h>

enum {
    ANSWER_BYTES_MAX = 1 << 20,
    LIFETIME_S_DEFAULT = 3600,
    LIFETIME_S_MAX = 86400,
};

struct OAuth {
    char *url;
    /* Both are escaped, as RFC 6749 asks. */
    char *client_id;
    char *client_secret;
    GString *form;
};

static void add_to_form(GString *form, const char *name, const char *value) {
    if (value == NULL)
        return;
    g_string_append_printf(form, "%s%s=", form->len == 0 ? "" : "&", name);
    g_string_append_uri_escaped(form, value, NULL, false);
}

/* TiCDC takes the secret in base64. */
static char *decode_secret(const char *text) {
    if (!g_regex_match_simple("^[A-Za-z0-9+/]+={0,2}\\z", text, G_REGEX_RAW, 0) || strlen(text) % 4 != 0)
        return NULL;
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(text, &size);
    return g_uri_escape_bytes(bytes, size, NULL);
}

OAuth *oauth_read(Parameters *parameters, GError **error) {
    const char *url = parameters_text(parameters, "sasl-oauth-token-url");
    const char *client_id = parameters_text(parameters, "sasl-oauth-client-id");
    const char *secret = parameters_text(parameters, "sasl-oauth-client-secret");
    const char *grant = parameters_text(parameters, "sasl-oauth-grant-type");
    char *decoded = url == NULL || client_id == NULL || secret == NULL ? NULL : decode_secret(secret);
    if (decoded == NULL) {
        fail(error, "--sink-uri has sasl-mechanism=OAUTHBEARER, but no usable client\nhint: Give "
                    "sasl-oauth-token-url, sasl-oauth-client-id, and sasl-oauth-client-secret in base64.");
        return NULL;
    }
    OAuth *oauth = g_new(OAuth, 1);
    *oauth = (OAuth){g_strdup(url), g_uri_escape_string(client_id, NULL, false), decoded, g_string_new(NULL)};
    add_to_form(oauth->form, "grant_type", grant != NULL ? grant : "client_credentials");
    add_to_form(oauth->form, "scope", parameters_text(parameters, "sasl-oauth-scopes"));
    add_to_form(oauth->form, "audience", parameters_text(parameters, "sasl-oauth-audience"));
    return oauth;
}

void oauth_free(OAuth *oauth) {
    g_free(oauth->url);
    g_free(oauth->client_id);
    g_free(oauth->client_secret);
    g_string_free(oauth->form, true);
    g_free(oauth);
}

static size_t take_answer(const char *bytes, size_t size, size_t count, void *data) {
    Buffer *answer = data;
    if (answer->size + size * count > ANSWER_BYTES_MAX)
        return 0;
    buffer_add(answer, bytes, size * count);
    return size * count;
}

static CURLcode post(const OAuth *oauth, uint64_t timeout_ms, Buffer *answer, long *status) {
    CURL *curl = curl_easy_init();
    if (curl == NULL)
        return CURLE_FAILED_INIT;
    curl_easy_setopt(curl, CURLOPT_URL, oauth->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    curl_easy_setopt(curl, CURLOPT_USERNAME, oauth->client_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, oauth->client_secret);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, oauth->form->str);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    CURLcode result = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_easy_cleanup(curl);
    return result;
}

char *oauth_fetch_token(const OAuth *oauth, uint64_t timeout_ms, int64_t *lifetime_s, GError **error) {
    g_auto(Buffer) answer = {0};
    long status = 0;
    CURLcode result = post(oauth, timeout_ms, &answer, &status);
    if (result != CURLE_OK) {
        fail_as(error, RF_ERROR_PASSING, "could not ask the OAuth server: %s", curl_easy_strerror(result));
        return NULL;
    }
    json_auto_t *json = json_loads(buffer_text(&answer), 0, NULL);
    const char *token = json_string_value(json_object_get(json, "access_token"));
    if (token == NULL) {
        fail_as(error, RF_ERROR_PASSING, "the OAuth server answered with HTTP status %ld, and no token",
                status);
        return NULL;
    }
    json_int_t given_s = json_integer_value(json_object_get(json, "expires_in"));
    *lifetime_s = given_s > 0 ? MIN(given_s, LIFETIME_S_MAX) : LIFETIME_S_DEFAULT;
    return g_strdup(token);
}

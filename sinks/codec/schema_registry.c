#include "sinks/codec/schema_registry.h"

#include "sinks/codec/json_string.h"

#include <curl/curl.h>
#include <jansson.h>

enum {
    CONNECT_LIMIT_S = 5,
    ANSWER_LIMIT_S = 15,
    ANSWER_SIZE_MAX = 4 << 20, /* A refusal may quote the old schema. */
    QUOTED_CHARACTERS_MAX = 400,
};

typedef enum {
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_TIMEOUT = 408,
    HTTP_CONFLICT = 409,
    HTTP_UNPROCESSABLE = 422,
    HTTP_TOO_MANY = 429,
    HTTP_SERVER_ERROR = 500,
} HttpStatus;

struct SchemaRegistry {
    char *url; /* Without the account, so it may be shown. */
    char *user;
    char *password;
    char *ca_file;
    char *certificate_file;
    char *key_file;
};

typedef struct {
    CURL *curl;
    struct curl_slist *headers;
    Buffer body;
    Buffer answer;
    json_t *json;
    char cause[CURL_ERROR_SIZE];
} Request;

static void request_clear(Request *request) {
    curl_easy_cleanup(request->curl);
    curl_slist_free_all(request->headers);
    buffer_free(&request->body);
    buffer_free(&request->answer);
    json_decref(request->json);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool is_registry_url(GUri *uri) {
    const char *scheme = g_uri_get_scheme(uri);
    const char *host = g_uri_get_host(uri);
    return (g_str_equal(scheme, "http") || g_str_equal(scheme, "https")) && host != NULL && host[0] != '\0' &&
           strchr(g_uri_get_path(uri), '@') == NULL && g_uri_get_query(uri) == NULL &&
           g_uri_get_fragment(uri) == NULL;
}

static bool read_url(SchemaRegistry *registry, const char *text, GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD, NULL);
    if (uri == NULL || !is_registry_url(uri))
        return fail(error, "schema-registry is not the URL of a registry\n"
                           "hint: Give one such as https://user:password@registry:8081, and percent-encode "
                           "any @, /, ? or # in the password.");
    registry->user = g_strdup(g_uri_get_user(uri));
    registry->password = g_strdup(g_uri_get_password(uri));
    registry->url = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO);
    if (g_str_has_suffix(registry->url, "/"))
        registry->url[strlen(registry->url) - 1] = '\0';
    return true;
}

bool schema_registry_open(Parameters *parameters, SchemaRegistry **registry, GError **error) {
    const char *url = parameters_text(parameters, "schema-registry");
    const char *ca_file = parameters_text(parameters, "schema-registry-ca");
    const char *certificate_file = parameters_text(parameters, "schema-registry-cert");
    const char *key_file = parameters_text(parameters, "schema-registry-key");
    if (url == NULL || url[0] == '\0')
        return true;
    *registry = g_new(SchemaRegistry, 1);
    **registry = (SchemaRegistry){.ca_file = g_strdup(ca_file),
                                  .certificate_file = g_strdup(certificate_file),
                                  .key_file = g_strdup(key_file)};
    if (!read_url(*registry, url, error))
        return false;
    bool has_tls_files = ca_file != NULL || certificate_file != NULL || key_file != NULL;
    return !has_tls_files || g_str_has_prefix((*registry)->url, "https:") ||
           fail(error, "--sink-uri has TLS files for a schema registry that is reached without TLS\n"
                       "hint: Begin schema-registry with https://.");
}

void schema_registry_free(SchemaRegistry *registry) {
    g_free(registry->url);
    g_free(registry->user);
    g_free(registry->password);
    g_free(registry->ca_file);
    g_free(registry->certificate_file);
    g_free(registry->key_file);
    g_free(registry);
}

static size_t take_answer(char *data, size_t size, size_t count, void *context) {
    Buffer *answer = context;
    if (answer->size + size * count > ANSWER_SIZE_MAX)
        return 0;
    buffer_add(answer, data, size * count);
    return size * count;
}

static void set_credentials(CURL *curl, const SchemaRegistry *registry) {
    if (registry->user != NULL) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, registry->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, registry->password);
    }
    if (registry->ca_file != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, registry->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(curl, CURLOPT_SSLCERT, registry->certificate_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, registry->key_file);
}

static CURLcode post(Request *request, const SchemaRegistry *registry, const char *subject) {
    CURL *curl = request->curl;
    if (curl == NULL)
        return CURLE_FAILED_INIT;
    g_autofree char *escaped = g_uri_escape_string(subject, NULL, false);
    g_autofree char *url = g_strdup_printf("%s/subjects/%s/versions", registry->url, escaped);
    request->headers = curl_slist_append(NULL, "Content-Type: application/vnd.schemaregistry.v1+json");
    request->headers = curl_slist_append(request->headers, "Expect:");
    set_credentials(curl, registry);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, buffer_text(&request->body));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_LIMIT_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)ANSWER_LIMIT_S);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, request->cause);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &request->answer);
    return curl_easy_perform(curl);
}

static bool fail_transfer(const SchemaRegistry *registry, const Request *request, CURLcode code,
                          GError **error) {
    const char *cause = request->cause[0] != '\0' ? request->cause : curl_easy_strerror(code);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
        code == CURLE_SSL_CERTPROBLEM)
        return fail(error,
                    "could not set up TLS with the schema registry %s: %s\nhint: Check the files that "
                    "schema-registry-ca, schema-registry-cert and schema-registry-key name.",
                    registry->url, cause);
    return fail_as(error, RF_ERROR_PASSING,
                   "could not reach the schema registry %s: %s\n"
                   "hint: Check that it runs, and that schema-registry names it.",
                   registry->url, cause);
}

/* The registry's own words, short and on one line. */
static char *quote_refusal(const Request *request, long status) {
    const char *message = json_string_value(json_object_get(request->json, "message"));
    GString *quoted = g_string_new(NULL);
    g_string_printf(quoted, "HTTP %ld%s", status, message == NULL ? "" : ", ");
    for (size_t i = 0; message != NULL && *message != '\0' && i < QUOTED_CHARACTERS_MAX; i++) {
        gunichar character = g_utf8_get_char(message);
        g_string_append_unichar(quoted, g_unichar_isprint(character) ? character : ' ');
        message = g_utf8_next_char(message);
    }
    return g_string_free(quoted, false);
}

static const char *remedy_for(long status, RfErrorCode *code) {
    *code = RF_ERROR_FATAL;
    if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
        return "Give schema-registry the user and password of an account that may write this subject.";
    if (status == HTTP_UNPROCESSABLE)
        return "Check that the subject is not read-only, and that it takes Avro schemas.";
    if (status == HTTP_CONFLICT) {
        *code = RF_ERROR_CONFLICT;
        return "The table no longer fits the subject's earlier schemas. Once its consumers are ready, set "
               "the subject's compatibility to NONE and resume the changefeed.";
    }
    if (status == HTTP_TIMEOUT || status == HTTP_TOO_MANY || status >= HTTP_SERVER_ERROR) {
        *code = RF_ERROR_PASSING;
        return "See the registry's own log.";
    }
    return "Check that schema-registry is the URL of a Confluent schema registry.";
}

bool schema_registry_add(const SchemaRegistry *registry, const char *subject, Slice schema, uint32_t *id,
                         GError **error) {
    g_auto(Request) request = {.curl = curl_easy_init()};
    buffer_add_text(&request.body, "{\"schema\":");
    json_string_add(&request.body, schema);
    buffer_add_byte(&request.body, '}');
    CURLcode result = post(&request, registry, subject);
    if (result != CURLE_OK)
        return fail_transfer(registry, &request, result, error);

    long status = 0;
    curl_easy_getinfo(request.curl, CURLINFO_RESPONSE_CODE, &status);
    request.json = json_loads(buffer_text(&request.answer), 0, NULL);
    const json_t *given = json_object_get(request.json, "id");
    json_int_t number = json_is_integer(given) ? json_integer_value(given) : -1;
    if (status == HTTP_OK && number >= 0 && number <= INT32_MAX) {
        *id = (uint32_t)number;
        return true;
    }
    RfErrorCode code = RF_ERROR_FATAL;
    const char *remedy = remedy_for(status, &code);
    g_autofree char *refusal = quote_refusal(&request, status);
    return fail_as(error, code, "the schema registry %s gave no id for the subject %s: %s\nhint: %s",
                   registry->url, subject, refusal, remedy);
}

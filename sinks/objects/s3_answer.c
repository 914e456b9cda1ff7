#include "sinks/objects/s3_answer.h"

#include "sinks/objects/backend.h"

#define CREDENTIAL_HINT                                                                                      \
    "Check access-key, secret-access-key and session-token in the URI, or the AWS_* environment variables."
#define REGION_HINT "Add the bucket's region to the URI, as in region=eu-central-1."
#define FULL_HINT "Free some space in the bucket, or raise its quota."
#define BUSY_HINT "Check the S3 server."

enum {
    MESSAGE_LENGTH_MAX = 300
};

/* Called at the end of each element, with the text that directly precedes that. */
typedef void (*ElementHandler)(const char *name, const char *text, void *data);

typedef struct {
    ElementHandler handle;
    void *data;
    GString *text;
} XmlReader;

static void on_start(GMarkupParseContext *context, const char *name, const char **attributes,
                     const char **values, void *reader, GError **error) {
    (void)context, (void)name, (void)attributes, (void)values, (void)error;
    g_string_truncate(((XmlReader *)reader)->text, 0);
}

static void on_text(GMarkupParseContext *context, const char *text, gsize size, void *reader,
                    GError **error) {
    (void)context, (void)error;
    g_string_append_len(((XmlReader *)reader)->text, text, (gssize)size);
}

static void on_end(GMarkupParseContext *context, const char *name, void *data, GError **error) {
    (void)context, (void)error;
    XmlReader *reader = data;
    reader->handle(name, reader->text->str, reader->data);
}

static bool read_xml(Slice xml, ElementHandler handle, void *data) {
    static const GMarkupParser parser = {.start_element = on_start, .end_element = on_end, .text = on_text};
    g_autoptr(GString) text = g_string_new(NULL);
    XmlReader reader = {handle, data, text};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &reader, NULL);
    return xml.size > 0 &&
           g_markup_parse_context_parse(context, (const char *)xml.data, (gssize)xml.size, NULL) &&
           g_markup_parse_context_end_parse(context, NULL);
}

/* Only these two are taken: the other elements of a refusal can hold the credential. */
typedef struct {
    char code[MESSAGE_LENGTH_MAX];
    char message[MESSAGE_LENGTH_MAX];
} Refusal;

static void take_refusal_element(const char *name, const char *text, void *data) {
    Refusal *refusal = data;
    char *field = NULL;
    if (g_str_equal(name, "Code"))
        field = refusal->code;
    else if (g_str_equal(name, "Message"))
        field = refusal->message;
    else
        return;
    g_strlcpy(field, text, MESSAGE_LENGTH_MAX);
    for (char *next = field; *next != '\0'; next++) {
        if (!g_ascii_isprint(*next))
            *next = ' ';
    }
}

static Refusal read_refusal(const S3Answer *answer) {
    Refusal refusal = {0};
    read_xml(buffer_slice(answer->body), take_refusal_element, &refusal);
    return refusal;
}

bool s3_answer_is_no_object(const S3Answer *answer) {
    if (answer->status != 404)
        return false;
    Refusal refusal = read_refusal(answer);
    return g_str_equal(refusal.code, "NoSuchKey");
}

typedef struct {
    const char *code_part; /* Matches any code that holds it. */
    RfErrorCode kind;
    const char *hint;
} Verdict;

static Verdict judge(long status, const char *code) {
    static const Verdict known[] = {
        {"QuotaExceeded", RF_ERROR_PASSING, FULL_HINT},
        {"StorageFull", RF_ERROR_PASSING, FULL_HINT},
        {"RequestTimeout", RF_ERROR_PASSING, BUSY_HINT},
        {"IncompleteBody", RF_ERROR_PASSING, BUSY_HINT},
        {"BadDigest", RF_ERROR_PASSING, "Check the network, which damaged the bytes on their way."},
        {"RequestTimeTooSkewed", RF_ERROR_PASSING, "Set this host's clock."},
        {"InvalidAccessKeyId", RF_ERROR_FATAL, CREDENTIAL_HINT},
        {"SignatureDoesNotMatch", RF_ERROR_FATAL, CREDENTIAL_HINT},
        {"Token", RF_ERROR_FATAL, CREDENTIAL_HINT},
        {"AccessDenied", RF_ERROR_FATAL,
         "Grant this key s3:PutObject, s3:GetObject, s3:DeleteObject and s3:ListBucket there."},
        {"NoSuchBucket", RF_ERROR_FATAL, "Create the bucket, or correct its name."},
        {"AuthorizationHeaderMalformed", RF_ERROR_FATAL, REGION_HINT},
        {"Redirect", RF_ERROR_FATAL, REGION_HINT},
        {"NotImplemented", RF_ERROR_FATAL, "Use a server that knows If-None-Match and the URI's options."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (strstr(code, known[i].code_part) != NULL)
            return known[i];
    }
    if (status >= 500 || status == 408 || status == 409 || status == 429)
        return (Verdict){.kind = RF_ERROR_PASSING, .hint = BUSY_HINT};
    return (Verdict){.kind = RF_ERROR_FATAL, .hint = "Check the endpoint and the URI's other parameters."};
}

bool s3_answer_fail(const S3Answer *answer, GError **error) {
    Refusal refusal = read_refusal(answer);
    Verdict verdict = judge(answer->status, refusal.code);
    if (*refusal.code == '\0')
        return fail_as(error, verdict.kind, "HTTP status %ld\nhint: %s", answer->status, verdict.hint);
    return fail_as(error, verdict.kind, "%s (%s, HTTP status %ld)\nhint: %s", refusal.message, refusal.code,
                   answer->status, verdict.hint);
}

typedef struct {
    S3Page *page;
    ObjectInfo object;
    bool is_listing;
    bool is_truncated;
} PageReader;

static void take_page_element(const char *name, const char *text, void *data) {
    PageReader *reader = data;
    if (g_str_equal(name, "Key")) {
        g_free(reader->object.key);
        reader->object.key = g_strdup(text);
    } else if (g_str_equal(name, "Size")) {
        reader->object.size = g_ascii_strtoull(text, NULL, 10);
    } else if (g_str_equal(name, "LastModified")) {
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
        reader->object.modified_s = time == NULL ? 0 : g_date_time_to_unix(time);
    } else if (g_str_equal(name, "Contents") && reader->object.key != NULL) {
        g_array_append_val(reader->page->objects, reader->object);
        reader->object = (ObjectInfo){0};
    } else if (g_str_equal(name, "NextContinuationToken") && *text != '\0') {
        g_free(reader->page->next_token);
        reader->page->next_token = g_strdup(text);
    } else if (g_str_equal(name, "IsTruncated")) {
        reader->is_truncated = g_str_equal(text, "true");
    } else if (g_str_equal(name, "ListBucketResult")) {
        reader->is_listing = true;
    }
}

bool s3_page_read(Slice xml, S3Page *page, GError **error) {
    *page = (S3Page){.objects = object_infos_new()};
    PageReader reader = {.page = page};
    bool is_read = read_xml(xml, take_page_element, &reader);
    g_free(reader.object.key);
    if (!reader.is_truncated)
        g_clear_pointer(&page->next_token, g_free);
    return (is_read && reader.is_listing && reader.is_truncated == (page->next_token != NULL)) ||
           fail(error,
                "the answer is no listing of a bucket\nhint: Check that the endpoint is an S3 server.");
}

void s3_page_clear(S3Page *page) {
    g_clear_pointer(&page->objects, g_array_unref);
    g_clear_pointer(&page->next_token, g_free);
}

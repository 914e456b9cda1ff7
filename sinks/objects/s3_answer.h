/* What an S3 server says: refusals and pages of a listing, both in XML. */
#pragma once

#include "sinks/objects/object_store.h"

enum {
    S3_ETAG_BYTES_MAX = 128
};

typedef struct {
    long status;
    char etag[S3_ETAG_BYTES_MAX]; /* May be empty. */
    Buffer *body;
    bool is_too_large; /* The body is cut short. */
    bool was_repeated; /* An earlier try may have had its effect. */
} S3Answer;

static inline bool s3_answer_is_success(const S3Answer *answer) {
    return answer->status / 100 == 2;
}

/* The object is missing, and not its bucket. */
bool s3_answer_is_no_object(const S3Answer *answer);
/* Turns a refusal into an error whose code says whether it may pass. Returns false. */
bool s3_answer_fail(const S3Answer *answer, GError **error);

typedef struct {
    GArray *objects;  /* ObjectInfo, with whole keys. */
    char *next_token; /* NULL on the last page. */
} S3Page;

bool s3_page_read(Slice xml, S3Page *page, GError **error);
void s3_page_clear(S3Page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(S3Page, s3_page_clear)

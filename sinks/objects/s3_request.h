/* One signed HTTP request to a bucket. */
#pragma once

#include "sinks/objects/s3_address.h"
#include "sinks/objects/s3_answer.h"

#include <curl/curl.h>

typedef struct {
    const char *method;
    const char *key;    /* Below the address's prefix. NULL for the bucket itself. */
    const char *query;  /* Encoded and sorted by name. May be NULL. */
    const char *header; /* One more, in lower case. May be NULL. */
    Slice body;         /* Of a PUT. */
    size_t most_bytes;  /* Of the answer, if that is a success. */
} S3Request;

/* True if the server answered, be it with a refusal. The caller provides answer->body. A fault that may be
 * gone in a moment is tried again a few times. */
bool s3_request_send(CURL *curl, const S3Address *address, const S3Request *request, S3Answer *answer,
                     GError **error);

/* AWS Signature Version 4. libcurl's own is not used: 7.88 sorts a header behind a longer one that starts
 * with its name, as those for encryption do, and later versions differ in how they encode the path. */
#pragma once

#include "sinks/objects/s3_address.h"

typedef struct {
    const char *method;
    const char *path;         /* As it is sent. */
    const char *query;        /* Encoded and sorted by name; may be empty. */
    const char *time;         /* As in 20260102T030405Z. */
    const char *payload_hash; /* What the header x-amz-content-sha256 says. */
} S3Signed;

/* The value of the Authorization header, which the caller frees. Sorts the headers, each "name: value" with
 * the name in lower case. */
char *s3_signature(const S3Address *address, const S3Signed *request, GPtrArray *headers);

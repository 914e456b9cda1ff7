/* Where a bucket is and who asks, from the URI and from the AWS_* environment variables. */
#pragma once

#include "sinks/parameters.h"

#include <stdatomic.h>

/* A store and its clones share it. Only `is_abandoned` ever changes. */
typedef struct {
    char *bucket_url; /* Without a final "/". */
    char *prefix;     /* Empty, or it ends with "/". */
    char *region;
    char *access_key; /* This and the next two may be NULL. */
    char *secret_key;
    char *session_token;
    char *ca_file;          /* NULL for the system's. */
    GPtrArray *put_headers; /* As "name: value". */
    uint64_t timeout_ms;    /* For a connection, and for a transfer that stands still. */
    atomic_bool is_abandoned;
} S3Address;

/* `place` is "bucket" or "bucket/prefix". */
S3Address *s3_address_read(const char *place, const char *setting, Parameters *parameters, GError **error);
S3Address *s3_address_ref(S3Address *address);
void s3_address_unref(S3Address *address);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(S3Address, s3_address_unref)

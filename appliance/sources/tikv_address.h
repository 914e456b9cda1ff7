/* tidb://pd1:2379,pd2:2379?ssl-ca=FILE&ssl-cert=FILE&ssl-key=FILE&resolve-locks=true&gc-ttl=24h */
#pragma once

#include "proto/error.h"

#include <stdint.h>

typedef struct {
    char **endpoints; /* PD's, each HOST:PORT. At least one. */
    char *label;      /* For messages. */
    char *ssl_ca;     /* Paths, or NULL. TLS is on if there is an authority. */
    char *ssl_cert;
    char *ssl_key;
    bool resolves_locks; /* That writes to the source. */
    int64_t gc_ttl_s;
} TikvAddress;

TikvAddress *tikv_address_parse(const char *uri, GError **error);
void tikv_address_free(TikvAddress *address);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TikvAddress, tikv_address_free)

/* As source_validate and source_route. */
bool tikv_validate(const char *uri, const char *start_at, GError **error);
char *tikv_route(const char *uri);

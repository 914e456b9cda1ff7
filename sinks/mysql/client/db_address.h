/* A mysql:// URI, taken apart. No message made here holds the password. */
#pragma once

#include "proto/error.h"

#include <stdint.h>

typedef enum {
    TLS_DISABLED,
    TLS_REQUIRED,        /* Encrypted, but any certificate will do. */
    TLS_VERIFY_IDENTITY, /* Signed by a trusted authority, for this host name. */
} TlsMode;

typedef struct {
    char *label; /* "the source db1:3306", for messages. */
    const char *flag;
    char *host;
    uint16_t port;
    char *user;
    char *password;
    TlsMode tls;
    unsigned read_timeout_s; /* 0 for none. */
    GHashTable *parameters;
} DbAddress;

typedef enum {
    DB_SOURCE,
    DB_TARGET,
} DbSide;

/* `own_parameters` is a NULL-ended list of those that the caller reads; any other unknown one is refused. */
DbAddress *db_address_parse(const char *uri, DbSide side, const char *const *own_parameters, GError **error);
const DbAddress *db_address_ref(const DbAddress *address);
void db_address_unref(const DbAddress *address);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DbAddress, db_address_unref)

/* NULL if the URI does not give it. */
const char *db_address_text(const DbAddress *address, const char *name);
/* These leave *value alone if the URI does not give the parameter. `choices` ends with NULL. */
bool db_address_number(const DbAddress *address, const char *name, unsigned max, unsigned *value,
                       GError **error);
bool db_address_choice(const DbAddress *address, const char *name, const char *const *choices,
                       unsigned *value, GError **error);

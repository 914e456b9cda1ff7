/* Which tables to verify: those of either server, or some of them. */
#pragma once

#include "sinks/mysql/client/db.h"

typedef struct {
    GPtrArray *spans; /* The tables with transactions first, then the others; each part sorted. */
    guint transactional_count;
} VerifyScope;

/* `patterns` are like "shop.orders" and "shop.*"; NULL means all. One that matches nothing is an error. */
bool verify_scope_read(Db *source, Db *target, char *const *patterns, VerifyScope *scope, GError **error);
void verify_scope_clear(VerifyScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VerifyScope, verify_scope_clear)

/* Which tables to verify: those of either server that the changefeed takes, or some of them. */
#pragma once

#include "appliance/migration/verify.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    /* By the source's names. The tables with transactions first, then the others; each part sorted. */
    GPtrArray *spans;
    GPtrArray *excused;        /* Those that filters make differ. They are not in `spans`. */
    GHashTable *below_filters; /* Of `spans`, those that an excused table's changes cascade to. */
    guint transactional_count;
} VerifyScope;

/* `patterns` are like "shop.orders" and "shop.*"; NULL means all. One that matches nothing is an error. */
bool verify_scope_read(const Endpoints *endpoints, Db *source, Db *target, char *const *patterns,
                       VerifyTurn *turn, VerifyScope *scope, GError **error);
/* Whether there are no patterns, or one matches. Adds those that do to the set. */
bool verify_scope_matches(char *const *patterns, const char *span, GHashTable *matched_patterns);
void verify_scope_clear(VerifyScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VerifyScope, verify_scope_clear)

/* Which tables a changefeed has: those that have had rows in this run, and are not dropped since. Pure. */
#pragma once

#include "proto/message.h"

typedef struct Census Census;

Census *census_new(void);
void census_free(Census *census);

/* The table has rows at `ts`, which is 0 for rows to copy. Borrows `span` until it is removed. */
void census_add(Census *census, const char *span, uint64_t ts);
void census_remove(Census *census, const char *span);
/* The DDL at `ts` has run. */
void census_pass(Census *census, const Pb__Ddl *ddl, uint64_t ts);

unsigned census_count(const Census *census);
/* Adds to the set `spans` the tables that the DDL at `ts` will take away. */
void census_find_removed(const Census *census, const Pb__Ddl *ddl, uint64_t ts, GHashTable *spans);

/* The members of an ENUM or a SET that the catalog may have misspelled, as it does an emoji. Rows have them
 * right, so a scan reads such a column by name too, and mends the members that its rows use. */
#pragma once

#include "proto/buffer.h"
#include "sinks/mysql/client/catalog.h"

typedef struct SeenMembers SeenMembers;

/* Borrows the table. */
SeenMembers *seen_members_new(Db *db, const CatalogTable *table, GError **error);
void seen_members_free(SeenMembers *seen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SeenMembers, seen_members_free)

/* Appends what must end the scan's list of columns. For most tables that is nothing. */
void seen_members_add_sql(const SeenMembers *seen, Buffer *sql);
/* `count` is that of all the result's columns. */
void seen_members_note(SeenMembers *seen, char *const *values, const unsigned long *sizes, size_t count);
/* Gives these columns their members in a packed Table. */
void seen_members_fill(const SeenMembers *seen, Buffer *definition);

/* An account's privileges, with those of its active roles, as SHOW GRANTS lists them. */
#pragma once

#include "sinks/mysql/client/db.h"

typedef struct Grants Grants;

/* `account` is as CURRENT_USER() gives it. */
Grants *grants_new(const char *account);
void grants_add_line(Grants *grants, const char *line);
Grants *grants_read(Db *db, GError **error);
void grants_free(Grants *grants);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grants, grants_free)

/* Quoted, for a GRANT. */
const char *grants_account(const Grants *grants);
/* `database` is NULL for ON *.*. A grant on some of a database's tables counts for the database. */
bool grants_have(const Grants *grants, const char *privilege, const char *database);
/* Those of the privileges that it lacks, or "". Both lists have ", " between names. The caller frees it. */
char *grants_lacking(const Grants *grants, const char *privileges, const char *database);
/* A replicated database on which MySQL's partial revokes have taken SELECT away, quoted; or NULL. */
const char *grants_hidden_database(const Grants *grants);

/* What lets an account create objects under another definer on this server. */
const char *grants_definer_privilege(const Db *db);
/* Fails with the GRANT that mends it unless the account has these ON *.*. `purpose` is like "to verify". */
bool grants_require(const Grants *grants, const Db *db, const char *privileges, const char *purpose,
                    GError **error);

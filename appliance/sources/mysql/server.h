/* The questions that ringfeed asks a source over SQL. */
#pragma once

#include "appliance/sources/mysql/server_facts.h"
#include "sinks/mysql/client/db.h"

DbAddress *server_address_parse(const char *uri, GError **error);

/* Connects, and refuses a server whose settings make its binlog unusable. `facts` borrows the address. */
Db *server_connect(const DbAddress *address, ServerFacts *facts, GError **error);

/* The refusals that server_connect makes, one by one. */
bool server_check_version(const Db *db, GError **error);
bool server_check_log_bin(const Db *db, bool is_on, GError **error);
bool server_check_setting(const Db *db, const char *name, const char *value, const char *wanted,
                          GError **error);

/* Where the binlog ends now. The caller frees *file. */
bool server_binlog_end(Db *db, char **file, uint64_t *offset, GError **error);
/* The GTIDs in the binlog, purged files included; "" if the server gives its transactions none. */
char *server_gtids(Db *db, GError **error);

/* If the last error was for want of a privilege, replaces *error by one with the GRANT that mends it. */
void server_explain_denial(Db *db, const char *privileges, GError **error);

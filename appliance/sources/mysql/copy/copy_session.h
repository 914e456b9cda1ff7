/* A connection to a source whose settings hide nothing from the initial copy. */
#pragma once

#include "appliance/sources/mysql/server.h"

/* Fails with RF_ERROR_NEW_SERVER unless the server has this identity. */
Db *copy_session_open(const DbAddress *address, const char *identity, unsigned lock_wait_s, GError **error);
/* Gives those settings to a connection to any server. */
bool copy_session_set_up(Db *db, unsigned lock_wait_s, GError **error);

/* Whether the last error says that the table, its database or the routine does not exist. */
bool copy_session_found_nothing(Db *db);
/* If the last error was for want of a privilege, replaces *error by one with the GRANT. Returns false. */
bool copy_session_explain_denial(Db *db, const char *object, const char *privileges, GError **error);

#pragma once

#include "proto/message.h"
#include "sinks/mysql/client/db.h"

/* Gives the connection the settings that the DDL ran under on the source. It is then fit only for that. */
bool ddl_session_enter(Db *db, const Pb__Ddl *ddl, GError **error);

/* mysql:// applies changes to MySQL or MariaDB, exactly once. */
#pragma once

#include "sinks/mysql/client/db_address.h"
#include "sinks/sink.h"

DbAddress *mysql_sink_address(const char *uri, GError **error);
Sink *mysql_sink_open(const Pb__Changefeed *definition, GError **error);

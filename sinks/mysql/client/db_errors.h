/* The error numbers that ringfeed acts on. The two libraries' headers each lack some of them. */
#pragma once

#include "proto/error.h"

enum {
    DB_ERROR_DUPLICATE_KEY = 1062,
    DB_ERROR_DUPLICATE_NAMED_KEY = 1586,
    DB_ERROR_DATABASE_DENIED = 1044,
    DB_ERROR_LOGIN_DENIED = 1045,
    DB_ERROR_NO_DATABASE = 1049,
    DB_ERROR_NO_TABLE = 1146,
    DB_ERROR_LOCK_TIMEOUT = 1205,
    DB_ERROR_BINLOG_UNREADABLE = 1236,
    DB_ERROR_TLS = 2026,
};

RfErrorCode db_error_code(unsigned number);
/* What usually mends it, or NULL. */
const char *db_error_hint(unsigned number);
bool db_error_forbids_load_data(unsigned number);

#include "sinks/mysql/client/db_errors.h"

#define CHECK_ADDRESS "Check the host and the port, and that the server is running."
#define CHECK_LOGIN "Check the user and the password, and that this account may log in from this host."
#define CHECK_GRANTS "Grant the privilege that the message names to this user."
#define CHECK_FILES "Check that server's tmpdir and data folder."
#define FREE_DISK "Free some disk space on that server."

typedef struct {
    unsigned number;
    RfErrorCode code;
    const char *hint;
} KnownError;

static const KnownError known_errors[] = {
    {1, RF_ERROR_PASSING, CHECK_FILES},  /* cannot create file */
    {3, RF_ERROR_PASSING, FREE_DISK},    /* error writing file */
    {6, RF_ERROR_PASSING, CHECK_FILES},  /* cannot delete file */
    {1021, RF_ERROR_PASSING, FREE_DISK}, /* disk full */
    {1026, RF_ERROR_PASSING, FREE_DISK}, /* error on write */
    {1030, RF_ERROR_PASSING, "See that server's error log; a full disk is the usual cause."},
    {1037, RF_ERROR_PASSING, NULL}, /* out of memory */
    {1040, RF_ERROR_PASSING, "Raise max_connections there, or lower worker-count in the sink URI."},
    {1041, RF_ERROR_PASSING, NULL}, /* out of resources */
    {DB_ERROR_DATABASE_DENIED, RF_ERROR_FATAL, CHECK_GRANTS},
    {DB_ERROR_LOGIN_DENIED, RF_ERROR_FATAL, CHECK_LOGIN},
    {1053, RF_ERROR_PASSING, NULL}, /* shutdown in progress */
    {DB_ERROR_DUPLICATE_KEY, RF_ERROR_CONFLICT, NULL},
    {1114, RF_ERROR_PASSING, FREE_DISK}, /* table is full */
    {1130, RF_ERROR_FATAL, CHECK_LOGIN},
    {1142, RF_ERROR_FATAL, CHECK_GRANTS},
    {1152, RF_ERROR_PASSING, NULL}, /* aborted connection */
    {1158, RF_ERROR_PASSING, NULL}, /* 1158 to 1161: network errors and time-outs */
    {1159, RF_ERROR_PASSING, NULL},
    {1160, RF_ERROR_PASSING, NULL},
    {1161, RF_ERROR_PASSING, NULL},
    {1180, RF_ERROR_PASSING, NULL}, /* error during commit */
    {1184, RF_ERROR_PASSING, NULL}, /* aborted connection */
    {1203, RF_ERROR_PASSING, "Raise max_user_connections there, or lower worker-count in the sink URI."},
    {DB_ERROR_LOCK_TIMEOUT, RF_ERROR_LOCKED, NULL},
    {1213, RF_ERROR_LOCKED, NULL}, /* deadlock */
    {1226, RF_ERROR_PASSING, "Raise this account's resource limits."},
    {1227, RF_ERROR_FATAL, CHECK_GRANTS},
    {1290, RF_ERROR_PASSING, "Make that server writable."},
    {1317, RF_ERROR_PASSING, NULL}, /* query killed */
    {DB_ERROR_DUPLICATE_NAMED_KEY, RF_ERROR_CONFLICT, NULL},
    {1698, RF_ERROR_FATAL, CHECK_LOGIN},
    {1836, RF_ERROR_PASSING, "Make that server writable."},
    {1927, RF_ERROR_PASSING, NULL}, /* connection killed */
    {2002, RF_ERROR_PASSING, CHECK_ADDRESS},
    {2003, RF_ERROR_PASSING, CHECK_ADDRESS},
    {2005, RF_ERROR_PASSING, CHECK_ADDRESS},
    {2006, RF_ERROR_PASSING, NULL}, /* server has gone away */
    {2013, RF_ERROR_PASSING, NULL}, /* connection lost */
    /* A connection that is cut under TLS gives this too. */
    {DB_ERROR_TLS, RF_ERROR_PASSING,
     "Check ssl-ca, and that the server's certificate names the host in the URI."},
    {2055, RF_ERROR_PASSING, NULL}, /* connection lost */
    {3159, RF_ERROR_FATAL, "Turn TLS on with ssl-ca=FILE in the URI."},
    {3169, RF_ERROR_PASSING, NULL}, /* session killed */
    {4031, RF_ERROR_PASSING, NULL}, /* idle too long */
};

static const KnownError *find(unsigned number) {
    for (size_t i = 0; i < G_N_ELEMENTS(known_errors); i++) {
        if (known_errors[i].number == number)
            return &known_errors[i];
    }
    return NULL;
}

RfErrorCode db_error_code(unsigned number) {
    const KnownError *known = find(number);
    return known == NULL ? RF_ERROR_FATAL : known->code;
}

const char *db_error_hint(unsigned number) {
    const KnownError *known = find(number);
    return known == NULL ? NULL : known->hint;
}

bool db_error_forbids_load_data(unsigned number) {
    return number == 1148 /* older servers */ || number == 3948 /* MySQL */ || number == 4166 /* MariaDB */;
}

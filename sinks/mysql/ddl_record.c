#include "sinks/mysql/ddl_record.h"

#include <inttypes.h>

enum {
    TOKEN_SIZE = 32
};

char *ddl_record_condition(const char *changefeed, Position position, uint64_t step) {
    return g_strdup_printf("changefeed = %s AND ts = %" PRIu64 " AND ordinal = %" PRIu64
                           " AND step = %" PRIu64,
                           changefeed, position.ts, position.ordinal, step);
}

char *ddl_record_token(const char *condition) {
    char *token = g_compute_checksum_for_string(G_CHECKSUM_SHA256, condition, -1);
    token[TOKEN_SIZE] = '\0';
    return token;
}

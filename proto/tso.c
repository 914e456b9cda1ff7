#include "proto/tso.h"

#include <inttypes.h>

Pb__Mark *tso_mark(uint64_t cluster_id, uint64_t ts) {
    g_autofree char *server = g_strdup_printf(TSO_SERVER_PREFIX "%" PRIu64, cluster_id);
    Pb__Mark mark = PB__MARK__INIT;
    mark.ts = ts;
    mark.as_of_us = tso_time_us(ts);
    mark.server = server;
    return message_copy(&mark);
}

bool tso_parse(const char *text, uint64_t *ts) {
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, INT64_MAX, &number, NULL))
        return false;
    *ts = number;
    return true;
}

/* A TiDB cluster's ts is its own: a TSO, which is Unix milliseconds << 18 plus a counter. */
#pragma once

#include "proto/message.h"

#define TIDB_SCHEME "tidb://"
/* A mark's server is this and the cluster's id. */
#define TSO_SERVER_PREFIX "tidb:"

enum {
    TSO_LOGICAL_BITS = 18
};

static inline bool source_is_tidb(const char *uri) {
    return g_ascii_strncasecmp(uri, TIDB_SCHEME, strlen(TIDB_SCHEME)) == 0;
}

static inline bool mark_is_tso(const Pb__Mark *mark) {
    return g_str_has_prefix(mark->server, TSO_SERVER_PREFIX);
}

static inline int64_t tso_time_us(uint64_t ts) {
    return (int64_t)(ts >> TSO_LOGICAL_BITS) * 1000;
}

/* After every commit up to and including `ts`. The caller frees it. */
Pb__Mark *tso_mark(uint64_t cluster_id, uint64_t ts);

/* False unless the text is a decimal number from 1 to 2^63 - 1. */
bool tso_parse(const char *text, uint64_t *ts);

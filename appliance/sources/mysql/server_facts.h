/* What the decoder needs to know about the server whose binlog it reads. */
#pragma once

#include "proto/error.h"

#include <stdint.h>

typedef struct {
    bool is_mariadb;
    bool
        folds_names; /* lower_case_table_names: rows name their table in lower case, however DDL spells it. */
    bool logs_names; /* binlog_row_metadata is FULL. */
    bool has_checksum; /* Until the first format event says. */
    char identity[64];
    char system_time_zone[64];
    /* The offset that SYSTEM had at a moment, such as "+02:00"; the caller frees it. */
    char *(*system_time_offset)(void *context, int64_t time_us, GError **error);
    void *context;
} ServerFacts;

/* A DDL job, as one of its steps left it in mysql.tidb_ddl_job. */
#pragma once

#include "appliance/sources/tikv/schema/layout.h"
#include "appliance/sources/tikv_row.h"

#define TIDB_JOB_TABLE_ID ((INT64_C(1) << 48) - 2)

/* Only those that need a treatment of their own. */
typedef enum {
    TIDB_JOB_ADD_COLUMN = 5,
    TIDB_JOB_TRUNCATE_TABLE = 11,
    TIDB_JOB_RECOVER_TABLE = 25,
    TIDB_JOB_FLASHBACK_CLUSTER = 62,
    TIDB_JOB_RECOVER_DATABASE = 63,
} TidbJobType;

typedef struct {
    int64_t id;
    int64_t type;
    bool is_queued;
    bool is_undoing;
    bool is_over;
    bool rewinds_cluster; /* A flashback that can no longer be given up. */
    char *query;
    uint64_t sql_mode;
    char *time_zone; /* Its session's, as MySQL spells it. Empty for UTC, or if the job does not say. */
} TidbJob;

/* The decoder for tidb_job_read. */
TidbDecoder *tidb_job_decoder(const TidbCatalog *catalog, GError **error);

/* From a row that is not a delete. */
TidbJob *tidb_job_read(TidbDecoder *decoder, const TikvRow *row, GError **error);
void tidb_job_free(TidbJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TidbJob, tidb_job_free)

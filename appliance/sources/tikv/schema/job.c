#include "appliance/sources/tikv/schema/job.h"

#include "proto/row.h"

#define VERSION_HINT "hint: Check that the address is that of a TiDB cluster's PD, version 7.5 or later."

enum {
    STATE_ROLLING_BACK = 2,
    STATE_ROLLED_BACK = 3,
    STATE_DONE = 4,
    STATE_CANCELLED = 5,
    STATE_SYNCED = 6,
    STATE_QUEUED = 8,
    SCHEMA_STATE_WRITE_ONLY = 2,
    DAY_S = 24 * 60 * 60,
};

TidbDecoder *tidb_job_decoder(const TidbCatalog *catalog, GError **error) {
    const TidbTable *table = tidb_catalog_table(catalog, TIDB_JOB_TABLE_ID);
    if (table != NULL)
        return tidb_table_decoder(table, error);
    fail(error, "the source has no table mysql.tidb_ddl_job at that ts\n" VERSION_HINT);
    return NULL;
}

static TidbJson *read_record(TidbDecoder *decoder, const TikvRow *row, GError **error) {
    g_auto(Buffer) image = {0};
    if (!tidb_decoder_add_image(decoder, row->key, row->value, &image, error))
        return NULL;
    const Pb__Table *table = tidb_decoder_table(decoder);
    Slice cells = buffer_slice(&image);
    Cell cell;
    for (size_t i = 0; i < table->n_columns && cell_next(&cells, &cell); i++) {
        if (cell.kind == CELL_BYTES && g_str_equal(table->columns[i]->name, "job_meta"))
            return tidb_json_parse(cell.bytes, "a DDL job", error);
    }
    fail(error, "a row of mysql.tidb_ddl_job has no job_meta\n" VERSION_HINT);
    return NULL;
}

/* A zone is kept by its name, or else as an offset in seconds. */
static char *time_zone_of(const TidbJson *location) {
    int64_t offset_s = tidb_number(location, "offset");
    const char *name = tidb_text(location, "name");
    if (offset_s == 0 || offset_s <= -DAY_S || offset_s >= DAY_S)
        return g_strdup(g_str_equal(name, "UTC") ? "" : name);
    int minutes = abs((int)offset_s) / 60;
    return g_strdup_printf("%c%02d:%02d", offset_s < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

TidbJob *tidb_job_read(TidbDecoder *decoder, const TikvRow *row, GError **error) {
    g_autoptr(TidbJson) record = read_record(decoder, row, error);
    if (record == NULL)
        return NULL;
    int64_t state = tidb_number(record, "state");
    int64_t type = tidb_number(record, "type");
    bool has_begun = state == STATE_DONE || tidb_number(record, "schema_state") >= SCHEMA_STATE_WRITE_ONLY;
    TidbJob job = {
        .id = tidb_number(record, "id"),
        .type = type,
        .is_queued = state == STATE_QUEUED,
        .is_undoing = state == STATE_ROLLING_BACK || state == STATE_ROLLED_BACK,
        .is_over = state >= STATE_ROLLED_BACK && state <= STATE_SYNCED,
        .rewinds_cluster = type == TIDB_JOB_FLASHBACK_CLUSTER && state != STATE_CANCELLED && has_begun,
        .query = g_strdup(tidb_text(record, "query")),
        .sql_mode = (uint64_t)tidb_number(record, "sql_mode"),
        .time_zone = time_zone_of(tidb_field(tidb_field(record, "reorg_meta"), "location")),
    };
    return g_memdup2(&job, sizeof job);
}

void tidb_job_free(TidbJob *job) {
    g_free(job->query);
    g_free(job->time_zone);
    g_free(job);
}

/* Under `ringfeed run` the flags define the changefeed, so only the operator's decisions are kept. */
#include "appliance/coordinator/record_parts.h"
#include "appliance/coordinator/records.h"

typedef struct {
    Records records;
    Records *files;
} RunRecords;

static bool get(Records *records, const char *id, Pb__Record **record, GError **error) {
    Records *files = ((RunRecords *)records)->files;
    return files->get(files, id, record, error);
}

static bool put(Records *records, const Pb__Record *record, GError **error) {
    Pb__Changefeed decisions = PB__CHANGEFEED__INIT;
    decisions.id = record->definition->id;
    decisions.shard_unlocks = record->definition->shard_unlocks;
    decisions.n_shard_unlocks = record->definition->n_shard_unlocks;
    g_autoptr(Pb__Record) kept = record_new(&decisions, 0);
    Records *files = ((RunRecords *)records)->files;
    return files->put(files, kept, error);
}

Records *records_of_run(const char *data_dir) {
    RunRecords *run = g_new(RunRecords, 1);
    run->records = (Records){.get = get, .put = put};
    run->files = records_in_folder(data_dir, "unlocks");
    return &run->records;
}

#include "appliance/coordinator/cluster/log_directory.h"

#include "proto/holding.h"

typedef struct {
    char *appliance;
    Pb__Holdings *holdings;
    int64_t heard_ms;
} Report;

struct LogDirectory {
    GHashTable *reports; /* By appliance. */
};

static void report_free(void *data) {
    Report *report = data;
    g_free(report->appliance);
    message_free(report->holdings);
    g_free(report);
}

LogDirectory *log_directory_new(void) {
    LogDirectory *directory = g_new(LogDirectory, 1);
    directory->reports = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, report_free);
    return directory;
}

void log_directory_free(LogDirectory *directory) {
    g_hash_table_unref(directory->reports);
    g_free(directory);
}

void log_directory_note(LogDirectory *directory, const char *appliance, const Pb__Holdings *holdings,
                        int64_t now_ms) {
    Report *report = g_new(Report, 1);
    *report = (Report){g_strdup(appliance), message_copy(holdings), now_ms};
    g_hash_table_replace(directory->reports, report->appliance, report);
}

static gboolean is_too_old(G_GNUC_UNUSED void *appliance, void *report, void *now_ms) {
    return *(const int64_t *)now_ms - ((const Report *)report)->heard_ms > LOG_REPORT_LIFE_MS;
}

void log_directory_expire(LogDirectory *directory, int64_t now_ms) {
    g_hash_table_foreach_remove(directory->reports, is_too_old, &now_ms);
}

/* NULL if none fits. Takes NULL. */
static const Pb__Holding *best_in(const Report *report, const Pb__Need *need) {
    const Pb__Holding *best = NULL;
    for (size_t i = 0; report != NULL && i < report->holdings->n_holdings; i++) {
        const Pb__Holding *holding = report->holdings->holdings[i];
        if (holding_fits(holding, need) && holding_is_better(holding, best, need))
            best = holding;
    }
    return best;
}

static const Report *best_of_the_others(const LogDirectory *directory, const char *asker,
                                        const Pb__Need *need) {
    const Report *choice = NULL;
    const Pb__Holding *best = NULL;
    GHashTableIter reports;
    void *value = NULL;
    g_hash_table_iter_init(&reports, directory->reports);
    while (g_hash_table_iter_next(&reports, NULL, &value)) {
        const Report *report = value;
        if (g_str_equal(report->appliance, asker) || g_str_equal(report->appliance, need->last_host))
            continue;
        const Pb__Holding *holding = best_in(report, need);
        if (holding != NULL && holding_is_better(holding, best, need)) {
            best = holding;
            choice = report;
        }
    }
    return choice;
}

Pb__Host log_directory_choose(const LogDirectory *directory, const char *asker, const Pb__Need *need) {
    const Report *choice = best_of_the_others(directory, asker, need);
    const Report *last = g_hash_table_lookup(directory->reports, need->last_host);
    if (choice == NULL && best_in(last, need) != NULL && !g_str_equal(last->appliance, asker))
        choice = last;
    Pb__Host host = PB__HOST__INIT;
    if (choice != NULL) {
        host.appliance = choice->appliance;
        host.peer_address = choice->holdings->peer_address;
    }
    return host;
}

#include "appliance/coordinator/cluster/sink_files.h"

#include "appliance/changefeed/definition.h"
#include "appliance/changefeed/legs.h"
#include "appliance/coordinator/cluster/kept_files.h"

#include <inttypes.h>

enum {
    THREADS_MAX = 16,
    RETRY_MS = 200,
    ASK_LIFE_MS = 10000, /* By then the sink has asked again, or its run has ended. */
};

/* One changefeed's files. */
typedef struct {
    GMutex lock;
    char *id;
    Registration registration;
    GHashTable *legs; /* KeptFiles, by the leg's id. NULL until they are fetched. */
} Holding;

/* The work on one place's question. The thread has all of it while `is_busy`. */
typedef struct {
    atomic_bool is_busy;
    FeedLedger *cells;
    Holding *holding;
    char *leg_id;
    uint64_t asked_us;
    int64_t retry_due_ms; /* 0 unless the last try has failed. */
} Errand;

struct SinkFiles {
    Process *process;
    Membership *membership;
    const char *data_dir;
    char *member_key;
    GMutex lock;
    GHashTable *holdings; /* By id. None is ever freed. */
    GThreadPool *pool;
    Errand errands[LEDGER_FEEDS_MAX];
};

static Holding *holding_of(SinkFiles *files, const char *id) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);
    Holding *holding = g_hash_table_lookup(files->holdings, id);
    if (holding != NULL)
        return holding;
    holding = g_new0(Holding, 1);
    g_mutex_init(&holding->lock);
    holding->id = g_strdup(id);
    g_hash_table_insert(files->holdings, holding->id, holding);
    return holding;
}

static char *keys_of(const Holding *holding) {
    return g_strconcat(KEYS_SINK_FILES, holding->id, "/", NULL);
}

static KeptFiles *leg_of(Holding *holding, const char *leg_id) {
    KeptFiles *kept = g_hash_table_lookup(holding->legs, leg_id);
    if (kept != NULL)
        return kept;
    g_autofree char *keys = keys_of(holding);
    g_autofree char *prefix = g_strconcat(keys, leg_id, "/", NULL);
    kept = kept_files_new(holding->registration, prefix);
    g_hash_table_insert(holding->legs, g_strdup(leg_id), kept);
    return kept;
}

static void add_legs_in_folder(const SinkFiles *files, Holding *holding) {
    g_autoptr(GHashTable) leg_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    file_set_find_legs(files->data_dir, holding->id, leg_ids);
    g_autofree const char **ids = (const char **)g_hash_table_get_keys_as_array(leg_ids, NULL);
    for (const char **id = ids; *id != NULL; id++)
        leg_of(holding, *id);
}

static void add_legs_in_etcd(Holding *holding, const GPtrArray *entries) {
    g_autofree char *keys = keys_of(holding);
    g_autofree char *prefix = g_strconcat(keys, holding->id, LEG_ID_SEPARATOR, NULL);
    for (guint i = 0; i < entries->len; i++) {
        const char *key = ((const EtcdEntry *)entries->pdata[i])->key;
        if (!g_str_has_prefix(key, prefix))
            continue;
        const char *name = key + strlen(keys);
        g_autofree char *leg_id = g_strndup(name, strcspn(name, "/"));
        leg_of(holding, leg_id);
    }
}

static bool require_fetched(const Holding *holding, GError **error) {
    return holding->legs != NULL ||
           fail_as(error, RF_ERROR_PASSING,
                   "the checkpoint of %s has yet to be read from etcd\nhint: Try again.", holding->id);
}

static bool flush_leg(const SinkFiles *files, Holding *holding, const char *leg_id, GError **error) {
    g_auto(FileSet) set = {0};
    return file_set_read(&set, files->data_dir, leg_id, error) &&
           kept_files_store(leg_of(holding, leg_id), &set, error);
}

/* A leg that is not among them has no files yet, or its sink is asking for them to be kept. */
static bool flush_legs(const SinkFiles *files, Holding *holding, GError **error) {
    g_autofree const char **ids = (const char **)g_hash_table_get_keys_as_array(holding->legs, NULL);
    for (const char **id = ids; *id != NULL; id++) {
        if (!flush_leg(files, holding, *id, error))
            return false;
    }
    return true;
}

bool sink_files_flush(SinkFiles *files, const char *changefeed_id, GError **error) {
    Holding *holding = holding_of(files, changefeed_id);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&holding->lock);
    return require_fetched(holding, error) && flush_legs(files, holding, error);
}

static bool load_legs(const SinkFiles *files, Holding *holding, const GPtrArray *entries, bool replaces,
                      GError **error) {
    add_legs_in_etcd(holding, entries);
    g_autofree const char **ids = (const char **)g_hash_table_get_keys_as_array(holding->legs, NULL);
    for (const char **id = ids; *id != NULL; id++) {
        g_auto(FileSet) set = {0};
        if (!kept_files_load(leg_of(holding, *id), entries, &set, error) ||
            (replaces && !file_set_write(&set, files->data_dir, *id, error)))
            return false;
    }
    return true;
}

/* A note in the data folder says for which lease and term the files were last fetched. */
static bool fetch_legs(const SinkFiles *files, Holding *holding, int64_t lease, uint64_t term,
                       GError **error) {
    g_autofree char *keys = keys_of(holding);
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(etcd_entry_free);
    if (!etcd_list(membership_etcd(files->membership), keys, entries, NULL, error))
        return false;
    g_autofree char *path = g_build_filename(files->data_dir, "terms", holding->id, NULL);
    g_autofree char *note = g_strdup_printf("%" PRId64 " %" PRIu64 "\n", lease, term);
    g_autofree char *last_note = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, &last_note, NULL, &cause) &&
        !g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return fail(error, "%s\nhint: Let this user read the data folder.", cause->message);
    add_legs_in_folder(files, holding);
    if (term != 0 && g_strcmp0(note, last_note) == 0)
        return load_legs(files, holding, entries, false, error);
    bool predates_cluster = term == 0 && last_note == NULL && entries->len == 0;
    bool agrees = predates_cluster ? flush_legs(files, holding, error)
                                   : load_legs(files, holding, entries, true, error);
    return agrees && file_replace(path, slice_of_text(note), error);
}

bool sink_files_fetch(SinkFiles *files, const char *changefeed_id, uint64_t term, GError **error) {
    if (!definition_check_id("a changefeed's id", changefeed_id, error))
        return false;
    Holding *holding = holding_of(files, changefeed_id);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&holding->lock);
    g_clear_pointer(&holding->legs, g_hash_table_unref);
    g_autoptr(EtcdEntry) member = NULL;
    if (!etcd_get(membership_etcd(files->membership), files->member_key, &member, error))
        return false;
    if (member == NULL || member->lease != membership_lease(files->membership))
        return fail_as(error, RF_ERROR_PASSING, "this appliance has no lease in etcd\nhint: Try again.");
    holding->registration = (Registration){files->membership, files->member_key, member->revision};
    holding->legs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, kept_files_free);
    if (!fetch_legs(files, holding, member->lease, term, error))
        g_clear_pointer(&holding->legs, g_hash_table_unref);
    return holding->legs != NULL;
}

static void run_errand(void *data, void *owner) {
    Errand *errand = data;
    SinkFiles *files = owner;
    Holding *holding = errand->holding;
    g_autoptr(GError) error = NULL;
    g_mutex_lock(&holding->lock);
    bool is_fetched = holding->legs != NULL;
    bool is_kept = is_fetched && flush_leg(files, holding, errand->leg_id, &error);
    g_mutex_unlock(&holding->lock);
    if (is_kept)
        ledger_set(&errand->cells->files_kept_us, errand->asked_us);
    else if (is_fetched && errand->retry_due_ms == 0)
        g_warning("could not keep the checkpoint of changefeed %s in etcd: %s", errand->leg_id,
                  error->message);
    errand->retry_due_ms = is_kept ? 0 : g_get_monotonic_time() / 1000 + RETRY_MS;
    atomic_store(&errand->is_busy, false);
    process_wake(files->process);
}

SinkFiles *sink_files_new(Process *process, Membership *membership) {
    const Pb__Settings *settings = process_settings(process);
    SinkFiles *files = g_new0(SinkFiles, 1);
    files->process = process;
    files->membership = membership;
    files->data_dir = settings->data_dir;
    files->member_key = g_strconcat(KEYS_MEMBERS, settings->cluster->appliance_id, NULL);
    g_mutex_init(&files->lock);
    files->holdings = g_hash_table_new(g_str_hash, g_str_equal);
    files->pool = g_thread_pool_new(run_errand, files, THREADS_MAX, false, NULL);
    return files;
}

static void start_errand_if_asked(SinkFiles *files, const Changefeed *part) {
    Errand *errand = &files->errands[part->index];
    FeedLedger *cells = &process_ledger(files->process)->feeds[part->index];
    int64_t now_ms = process_now_ms(files->process);
    if (atomic_load(&errand->is_busy) || now_ms < errand->retry_due_ms)
        return;
    uint64_t asked_us = ledger_get(&cells->files_asked_us);
    if (asked_us <= ledger_get(&cells->files_kept_us) || now_ms - (int64_t)(asked_us / 1000) > ASK_LIFE_MS)
        return;
    errand->cells = cells;
    errand->holding = holding_of(files, part->whole->definition->id);
    g_free(errand->leg_id);
    errand->leg_id = g_strdup(part->definition->id);
    errand->asked_us = asked_us;
    atomic_store(&errand->is_busy, true);
    g_thread_pool_push(files->pool, errand, NULL);
}

void sink_files_on_turn(SinkFiles *files, const Changefeeds *changefeeds) {
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        const Changefeed *part = changefeeds_in_place(changefeeds, index);
        if (part != NULL)
            start_errand_if_asked(files, part);
    }
}

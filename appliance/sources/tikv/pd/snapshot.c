/* Reads keys as of a ts, a page of one region at a time. */
#include "appliance/sources/tikv/pd/locks.h"
#include "proto/backoff.h"

enum {
    PATIENCE_MS = 20000,
    LOCK_PATIENCE_US = 10 * G_USEC_PER_SEC,
    LOCK_DOUBLINGS_MAX = 3,
    FIRST_PAGE_PAIRS = 32,
    PAGE_PAIRS_MAX = 4096,
    PAGE_GROWTH_MAX = 4,
    PAGE_BYTES = 2 << 20,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__ScanAnswer, message_free)

typedef struct {
    TikvCluster *cluster;
    uint64_t ts;
    Buffer from;
    Slice end;
    Buffer reached;
    TikvPairTaker take;
    void *context;
    uint32_t page_pairs;
    unsigned lock_waits; /* Since the scan last moved. */
    int64_t blocked_since_us;
    bool is_done;
} Scan;

static bool give_up_on(Scan *scan, const Tikv__Lock *lock, GError **error) {
    uint64_t now_ts = 0;
    if (!tikv_cluster_now(scan->cluster, &now_ts, error))
        return false;
    g_autofree char *description = lock_describe(scan->cluster, lock, now_ts);
    return fail_as(error, RF_ERROR_PASSING, "a snapshot of the cluster at %s waits for %s",
                   scan->cluster->address->label, description);
}

/* The lock's transaction may yet commit at or before the snapshot's ts, so the read cannot pass it. */
static bool wait_out(Scan *scan, const Tikv__KeyError *obstacle, GError **error) {
    if (obstacle->locked == NULL)
        return store_refused(obstacle, error);
    if (scan->lock_waits == 0)
        scan->blocked_since_us = g_get_monotonic_time();
    else if (g_get_monotonic_time() - scan->blocked_since_us > LOCK_PATIENCE_US)
        return give_up_on(scan, obstacle->locked, error);
    g_usleep((gulong)backoff_ms(MIN(scan->lock_waits, (unsigned)LOCK_DOUBLINGS_MAX)) * 1000);
    bool is_brief = scan->lock_waits++ < 2; /* As nearly all are. */
    return is_brief || !scan->cluster->address->resolves_locks ||
           lock_resolve(scan->cluster, obstacle->locked, error);
}

static void move_to(Scan *scan, Slice key) {
    scan->from.size = 0;
    buffer_add_slice(&scan->from, key);
    scan->lock_waits = 0;
}

static bool take_page(Scan *scan, const Tikv__ScanAnswer *page, GError **error) {
    if (page->error != NULL)
        return wait_out(scan, page->error, error);
    size_t bytes = 0;
    for (size_t i = 0; i < page->n_pairs; i++) {
        const Tikv__Pair *pair = page->pairs[i];
        if (pair->error != NULL)
            return wait_out(scan, pair->error, error);
        Slice key = field_slice(pair->key);
        if (!key_is_within(key, buffer_slice(&scan->from), buffer_slice(&scan->reached)))
            return fail(error, "TiKV gave a key out of order in a snapshot\n"
                               "hint: Look at the logs of the cluster's stores.");
        if (!scan->take(scan->context, key, field_slice(pair->value), error)) {
            scan->is_done = true;
            return *error == NULL;
        }
        move_to(scan, key);
        buffer_add_byte(&scan->from, 0);
        bytes += key.size + pair->value.len;
    }
    if (page->n_pairs < scan->page_pairs) {
        scan->is_done = end_compare(buffer_slice(&scan->reached), scan->end) == 0;
        move_to(scan, buffer_slice(&scan->reached));
    } else {
        size_t fitting = page->n_pairs * PAGE_BYTES / (bytes + 1) + 1;
        scan->page_pairs =
            (uint32_t)MIN(fitting, MIN(page->n_pairs * PAGE_GROWTH_MAX, (size_t)PAGE_PAIRS_MAX));
    }
    return true;
}

static bool read_page(Scan *scan, GError **error) {
    Tikv__ScanRequest request = TIKV__SCAN_REQUEST__INIT;
    request.start_key = field_of(buffer_slice(&scan->from));
    request.limit = scan->page_pairs;
    request.ts = scan->ts;
    StoreCall call = {.method = "/tikvpb.Tikv/KvScan",
                      .request = &request.base,
                      .answer_type = &tikv__scan_answer__descriptor,
                      .key = buffer_slice(&scan->from),
                      .patience_ms = PATIENCE_MS,
                      .end = scan->end,
                      .end_field = &request.end_key,
                      .reached = &scan->reached};
    g_autoptr(Tikv__ScanAnswer) page = store_call(scan->cluster, &call, error);
    return page != NULL && take_page(scan, page, error);
}

bool tikv_cluster_scan(TikvCluster *cluster, uint64_t ts, Slice start, Slice end, TikvPairTaker take,
                       void *context, GError **error) {
    Scan scan = {.cluster = cluster,
                 .ts = ts,
                 .end = end,
                 .take = take,
                 .context = context,
                 .page_pairs = FIRST_PAGE_PAIRS};
    move_to(&scan, start);
    GError *failure = NULL;
    while (!scan.is_done && key_is_within(buffer_slice(&scan.from), start, end) && read_page(&scan, &failure))
        continue;
    buffer_free(&scan.from);
    buffer_free(&scan.reached);
    if (failure != NULL) {
        g_propagate_error(error, failure);
        return false;
    }
    /* TiKV reads behind GC without a word, so this comes last. */
    return tikv_cluster_check_gc(cluster, ts, error);
}

static bool take_value(void *value, G_GNUC_UNUSED Slice key, Slice found, G_GNUC_UNUSED GError **error) {
    buffer_add_slice(value, found);
    return false;
}

bool tikv_cluster_get(TikvCluster *cluster, uint64_t ts, Slice key, Buffer *value, GError **error) {
    g_auto(Buffer) end = {0};
    buffer_add_slice(&end, key);
    buffer_add_byte(&end, 0);
    value->size = 0;
    return tikv_cluster_scan(cluster, ts, key, buffer_slice(&end), take_value, value, error);
}

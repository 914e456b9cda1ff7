#include "appliance/sources/tikv/pd/locks.h"

#include "proto/tso.h"

#include <inttypes.h>

enum {
    PATIENCE_MS = 2000,
    LOCKS_PER_PAGE = 1024,
    PAGES_MAX = 16,
    WRITERS_MAX = 16,
    KEY_BYTES_SHOWN = 64,
    LOCK_TYPE_DELETE = 1, /* The types above it write nothing, and hold nothing back. */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__LocksAnswer, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__StatusAnswer, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__SecondariesAnswer, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__ResolveAnswer, message_free)

static void keep_if_old(GPtrArray *oldest, const Tikv__Lock *lock) {
    unsigned place = 0;
    for (; place < oldest->len; place++) {
        const Tikv__Lock *kept = oldest->pdata[place];
        if (kept->start_ts == lock->start_ts)
            return;
        if (kept->start_ts > lock->start_ts)
            break;
    }
    g_ptr_array_insert(oldest, (int)place, message_copy(lock));
    if (oldest->len > WRITERS_MAX)
        g_ptr_array_remove_index(oldest, WRITERS_MAX);
}

GPtrArray *locks_find(TikvCluster *cluster, Slice start, Slice end, uint64_t max_ts, GError **error) {
    g_autoptr(GPtrArray) oldest = g_ptr_array_new_with_free_func(message_free);
    g_auto(Buffer) from = {0};
    g_auto(Buffer) reached = {0};
    buffer_add_slice(&from, start);
    for (unsigned page = 0; page < PAGES_MAX; page++) {
        Tikv__LocksRequest request = TIKV__LOCKS_REQUEST__INIT;
        request.max_ts = max_ts;
        request.start_key = field_of(buffer_slice(&from));
        request.limit = LOCKS_PER_PAGE;
        StoreCall call = {.method = "/tikvpb.Tikv/KvScanLock",
                          .request = &request.base,
                          .answer_type = &tikv__locks_answer__descriptor,
                          .key = buffer_slice(&from),
                          .patience_ms = PATIENCE_MS,
                          .end = end,
                          .end_field = &request.end_key,
                          .reached = &reached};
        g_autoptr(Tikv__LocksAnswer) answer = store_call(cluster, &call, error);
        if (answer != NULL && answer->error != NULL && answer->error->locked != NULL)
            break;
        if (answer == NULL || (answer->error != NULL && !store_refused(answer->error, error)))
            return NULL;
        for (size_t i = 0; i < answer->n_locks; i++) {
            if (answer->locks[i]->type <= LOCK_TYPE_DELETE)
                keep_if_old(oldest, answer->locks[i]);
        }
        if (answer->n_locks < LOCKS_PER_PAGE)
            break;
        from.size = 0;
        buffer_add_slice(&from, field_slice(answer->locks[answer->n_locks - 1]->key));
        buffer_add_byte(&from, 0);
    }
    return g_steal_pointer(&oldest);
}

static uint64_t age_ms(uint64_t start_ts, uint64_t now_ts) {
    return now_ts > start_ts ? (now_ts >> TSO_LOGICAL_BITS) - (start_ts >> TSO_LOGICAL_BITS) : 0;
}

char *lock_describe(const TikvCluster *cluster, const Tikv__Lock *lock, uint64_t now_ts) {
    GString *text = g_string_new("a lock on key ");
    for (size_t i = 0; i < MIN(lock->key.len, (size_t)KEY_BYTES_SHOWN); i++)
        g_string_append_printf(text, "%02x", lock->key.data[i]);
    g_string_append_printf(text, "%s of transaction %" PRIu64 ", which is %" PRIu64 " s old",
                           lock->key.len > KEY_BYTES_SHOWN ? "..." : "", lock->start_ts,
                           age_ms(lock->start_ts, now_ts) / 1000);
    g_string_append(text, "\nhint: Wait for that transaction or end it. If its client has died, ");
    g_string_append(text, cluster->address->resolves_locks
                              ? "ringfeed clears the lock once its TTL has run out."
                              : "read the row in TiDB, or let ringfeed clear such locks with "
                                "resolve-locks=true in the source's URI.");
    return g_string_free(text, false);
}

static void *call_at(TikvCluster *cluster, ProtobufCBinaryData key, const char *method,
                     ProtobufCMessage *request, const ProtobufCMessageDescriptor *answer_type,
                     GError **error) {
    StoreCall call = {.method = method,
                      .request = request,
                      .answer_type = answer_type,
                      .key = field_slice(key),
                      .patience_ms = PATIENCE_MS};
    return store_call(cluster, &call, error);
}

static bool finish_in_region(TikvCluster *cluster, ProtobufCBinaryData key, uint64_t start_ts,
                             uint64_t commit_ts, GError **error) {
    Tikv__ResolveRequest request = TIKV__RESOLVE_REQUEST__INIT;
    request.start_ts = start_ts;
    request.commit_ts = commit_ts;
    g_autoptr(Tikv__ResolveAnswer) answer = call_at(cluster, key, "/tikvpb.Tikv/KvResolveLock", &request.base,
                                                    &tikv__resolve_answer__descriptor, error);
    return answer != NULL && (answer->error == NULL || store_refused(answer->error, error));
}

/* An async commit is decided by all its keys: it has committed if each of them was prewritten.
 * *is_async turns false if some key shows that the writer fell back to two phases. */
static bool decide_async(TikvCluster *cluster, const Tikv__Lock *primary, bool *is_async, uint64_t *commit_ts,
                         GError **error) {
    *commit_ts = primary->min_commit_ts;
    for (size_t i = 0; i < primary->n_secondaries && *is_async; i++) {
        Tikv__SecondariesRequest request = TIKV__SECONDARIES_REQUEST__INIT;
        request.n_keys = 1;
        request.keys = &primary->secondaries[i];
        request.start_ts = primary->start_ts;
        g_autoptr(Tikv__SecondariesAnswer) answer =
            call_at(cluster, primary->secondaries[i], "/tikvpb.Tikv/KvCheckSecondaryLocks", &request.base,
                    &tikv__secondaries_answer__descriptor, error);
        if (answer == NULL || (answer->error != NULL && !store_refused(answer->error, error)))
            return false;
        if (answer->n_locks == 0) {
            *commit_ts = answer->commit_ts;
            return true;
        }
        *is_async = answer->locks[0]->use_async_commit;
        *commit_ts = MAX(*commit_ts, answer->locks[0]->min_commit_ts);
    }
    return true;
}

static bool resolve_async(TikvCluster *cluster, const Tikv__Lock *primary, bool *is_async, GError **error) {
    uint64_t commit_ts = 0;
    if (!decide_async(cluster, primary, is_async, &commit_ts, error))
        return false;
    if (!*is_async)
        return true;
    for (size_t i = 0; i < primary->n_secondaries; i++) {
        if (!finish_in_region(cluster, primary->secondaries[i], primary->start_ts, commit_ts, error))
            return false;
    }
    return finish_in_region(cluster, primary->primary, primary->start_ts, commit_ts, error);
}

/* TiKV judges the TTL by `now_ts`, so anything but PD's own time could roll back a live transaction. */
static Tikv__StatusAnswer *ask_primary(TikvCluster *cluster, const Tikv__Lock *lock, uint64_t now_ts,
                                       bool is_two_phase, GError **error) {
    Tikv__StatusRequest request = TIKV__STATUS_REQUEST__INIT;
    request.primary = lock->primary;
    request.start_ts = lock->start_ts;
    request.current_ts = now_ts;
    request.rollback_if_not_exist = age_ms(lock->start_ts, now_ts) > lock->ttl_ms;
    request.force_sync_commit = is_two_phase;
    request.verify_is_primary = true;
    return call_at(cluster, lock->primary, "/tikvpb.Tikv/KvCheckTxnStatus", &request.base,
                   &tikv__status_answer__descriptor, error);
}

static bool is_dead_async_commit(const Tikv__StatusAnswer *status, uint64_t now_ts) {
    return status->lock != NULL && status->lock->use_async_commit &&
           age_ms(status->lock->start_ts, now_ts) > status->ttl_ms;
}

bool lock_resolve(TikvCluster *cluster, const Tikv__Lock *lock, GError **error) {
    uint64_t now_ts = 0;
    if (!tikv_cluster_now(cluster, &now_ts, error))
        return false;
    g_autoptr(Tikv__StatusAnswer) status = ask_primary(cluster, lock, now_ts, false, error);
    if (status != NULL && is_dead_async_commit(status, now_ts)) {
        bool is_async = true;
        if (!resolve_async(cluster, status->lock, &is_async, error))
            return false;
        if (is_async)
            return true;
        message_free(status);
        status = ask_primary(cluster, lock, now_ts, true, error);
    }
    if (status == NULL)
        return false;
    if (status->error != NULL) /* A primary that is not found may still be on its way. */
        return status->error->txn_not_found != NULL || store_refused(status->error, error);
    bool is_alive = status->ttl_ms > 0 || status->lock != NULL;
    return is_alive || finish_in_region(cluster, lock->key, lock->start_ts, status->commit_ts, error);
}

/* Forcing a shard lock. The decision goes to every leg, in its definition. */
#include "appliance/coordinator/body_fields.h"
#include "appliance/coordinator/orders.h"

enum {
    UNLOCKS_KEPT_MAX = 64
};

static bool is_open(const Pb__Record *record, const char *lock_id) {
    for (size_t number = 0; number < record_part_count(record); number++) {
        const Pb__Status *status = record_part(record, number)->status;
        for (size_t i = 0; i < status->n_shard_locks; i++) {
            if (g_str_equal(status->shard_locks[i]->id, lock_id))
                return true;
        }
    }
    return false;
}

static bool read_decision(const Operation *operation, Pb__ShardUnlock *decision, GError **error) {
    static const char *const fields[] = {"lock_id", "action", NULL};
    const char *lock_id = "";
    const char *action = "";
    if (!body_has_only(operation->body, fields, error) ||
        !body_text(operation->body, "lock_id", &lock_id, error) ||
        !body_text(operation->body, "action", &action, error))
        return false;
    if (!g_str_equal(action, "exec") && !g_str_equal(action, "skip"))
        return refuse(
            error, API_INVALID_PARAMETER,
            "the action is neither exec nor skip\nhint: Give exec to run the lock's statement on the "
            "target now, or skip to go on without it.");
    if (!is_open(operation->record, lock_id))
        return refuse(
            error, API_INVALID_PARAMETER,
            "changefeed %s has no open shard lock \"%.200s\"\nhint: `ringfeed shard-lock list` shows "
            "them.",
            operation->id, lock_id);
    decision->lock_id = (char *)lock_id;
    decision->runs_statement = g_str_equal(action, "exec");
    decision->decided_at_us = g_get_real_time();
    return true;
}

/* It comes last. An earlier decision about the same lock goes, and so do the oldest. */
static void add_unlock(Pb__Record *record, Pb__ShardUnlock *decision) {
    Pb__Changefeed definition = *record->definition;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (size_t i = 0; i < definition.n_shard_unlocks; i++) {
        bool is_recent = definition.n_shard_unlocks - i < UNLOCKS_KEPT_MAX;
        if (is_recent && !g_str_equal(definition.shard_unlocks[i]->lock_id, decision->lock_id))
            g_ptr_array_add(kept, definition.shard_unlocks[i]);
    }
    g_ptr_array_add(kept, decision);
    definition.shard_unlocks = (Pb__ShardUnlock **)kept->pdata;
    definition.n_shard_unlocks = kept->len;
    message_replace(&record->definition, &definition);
}

/* A part that does not run obeys when it is resumed. */
bool order_unlock(Operation *operation, GError **error) {
    Pb__Record *record = operation->record;
    Pb__ShardUnlock decision = PB__SHARD_UNLOCK__INIT;
    if (record == NULL)
        return refuse_unknown_id(operation->id, error);
    if (!read_decision(operation, &decision, error))
        return false;
    add_unlock(record, &decision);
    record_derive_legs(record, NULL);
    bool is_running = false;
    for (size_t i = 0; i < record_part_count(record); i++) {
        if (record_part(record, i)->state != PB__RECORD__STATE__RUNNING)
            continue;
        record_renew(record_part(record, i));
        is_running = true;
    }
    if (!operation_save(operation, error))
        return false;
    if (!is_running)
        g_ptr_array_add(operation->warnings, g_strdup("the lock opens when the changefeed is resumed"));
    g_message("changefeed %s forces the shard lock %s, and %s its statement", operation->id, decision.lock_id,
              decision.runs_statement ? "runs" : "skips");
    return true;
}

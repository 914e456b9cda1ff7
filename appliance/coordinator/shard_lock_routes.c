/* The routes under /api/v2/changefeeds/{id}/shard_locks. They also work under `ringfeed run`. */
#include "appliance/coordinator/changefeed_json.h"
#include "appliance/coordinator/orders.h"
#include "appliance/coordinator/routes.h"
#include "appliance/coordinator/status_json.h"

static int compare_shards(const void *left, const void *right) {
    const Pb__ShardName *a = *(Pb__ShardName *const *)left;
    const Pb__ShardName *b = *(Pb__ShardName *const *)right;
    int order = strcmp(a->source_id, b->source_id);
    return order != 0 ? order : strcmp(a->span, b->span);
}

static json_t *shards_json(Pb__ShardName *const *shards, size_t count) {
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(sorted, shards[i]);
    g_ptr_array_sort(sorted, compare_shards);
    json_t *all = json_array();
    for (guint i = 0; i < sorted->len; i++) {
        const Pb__ShardName *shard = sorted->pdata[i];
        json_array_append_new(all, json_pack("{so so}", "source", json_text(shard->source_id), "table",
                                             json_text(shard->span)));
    }
    return all;
}

static json_t *decision_json(const Pb__Changefeed *definition, const char *lock_id) {
    for (size_t i = 0; i < definition->n_shard_unlocks; i++) {
        const Pb__ShardUnlock *decision = definition->shard_unlocks[i];
        if (g_str_equal(decision->lock_id, lock_id))
            return json_string(decision->runs_statement ? "exec" : "skip");
    }
    return json_null();
}

static json_t *lock_json(const Changefeed *changefeed, const Pb__ShardLockView *lock) {
    json_t *json = json_object();
    json_object_set_new(json, "id", json_text(lock->id));
    json_object_set_new(json, "changefeed_id", json_string(changefeed->definition->id));
    json_object_set_new(json, "target", json_text(lock->target));
    json_object_set_new(json, "statement", bytes_json(lock->statement));
    json_object_set_new(json, "open_time", rfc3339_json(lock->opened_at_us));
    json_object_set_new(json, "holds_rows", json_boolean(lock->holds_rows));
    json_object_set_new(json, "arrived", shards_json(lock->arrived, lock->n_arrived));
    json_object_set_new(json, "awaited", shards_json(lock->awaited, lock->n_awaited));
    json_object_set_new(json, "forced", decision_json(changefeed->definition, lock->id));
    return json;
}

/* Each leg reports the whole lock, as it saw it last. Shards only arrive, so the fullest view is the newest.
 */
static void take_view(GPtrArray *locks, Pb__ShardLockView *view) {
    for (guint i = 0; i < locks->len; i++) {
        const Pb__ShardLockView *known = locks->pdata[i];
        if (!g_str_equal(known->id, view->id))
            continue;
        if (view->n_arrived > known->n_arrived)
            locks->pdata[i] = view;
        return;
    }
    g_ptr_array_add(locks, view);
}

static bool has_shard_of(Pb__ShardName *const *shards, size_t count, const char *source_id) {
    for (size_t i = 0; i < count; i++) {
        if (shards[i]->span[0] != '\0' && g_strcmp0(shards[i]->source_id, source_id) == 0)
            return true;
    }
    return false;
}

static bool flows(const Changefeed *part) {
    return changefeed_is_running(part) && part->status->insight != NULL;
}

/* A leg that does not flow goes on showing what it saw last. One that flows and has a shard there knows
 * better. */
static bool is_outdated(const Changefeed *part, const Pb__ShardLockView *view) {
    for (size_t i = 0; !flows(part) && i < changefeed_part_count(part->whole); i++) {
        const Changefeed *other = changefeed_part(part->whole, i);
        const char *source_id = leg_source_id(other->definition);
        if (flows(other) && (has_shard_of(view->arrived, view->n_arrived, source_id) ||
                             has_shard_of(view->awaited, view->n_awaited, source_id)))
            return true;
    }
    return false;
}

static int compare_ages(const void *left, const void *right) {
    const Pb__ShardLockView *a = *(Pb__ShardLockView *const *)left;
    const Pb__ShardLockView *b = *(Pb__ShardLockView *const *)right;
    return (a->opened_at_us > b->opened_at_us) - (a->opened_at_us < b->opened_at_us);
}

static void get_locks(void *context, ApiRequest *request) {
    const Changefeed *changefeed = route_find_changefeed(context, request);
    if (changefeed == NULL)
        return;
    g_autoptr(GPtrArray) locks = g_ptr_array_new();
    for (size_t number = 0; number < changefeed_part_count(changefeed); number++) {
        const Changefeed *part = changefeed_part(changefeed, number);
        for (size_t i = 0; part->state != CHANGEFEED_FINISHED && i < part->status->n_shard_locks; i++) {
            if (!is_outdated(part, part->status->shard_locks[i]))
                take_view(locks, part->status->shard_locks[i]);
        }
    }
    g_ptr_array_sort(locks, compare_ages);
    json_t *items = json_array();
    for (guint i = 0; i < locks->len; i++)
        json_array_append_new(items, lock_json(changefeed, locks->pdata[i]));
    api_answer(request, HTTP_OK, json_pack("{sI so}", "total", (json_int_t)locks->len, "items", items));
}

static void post_unlock(void *data, ApiRequest *request) {
    const RouteContext *context = data;
    if (route_find_changefeed(context, request) == NULL)
        return;
    if (process_settings(context->process)->serves || api_caller_is_trusted(request))
        operations_start(context->operations, api_path_id(request), request, order_unlock,
                         route_answer_briefly);
    else
        api_refuse(
            request, API_FORBIDDEN,
            "without a token, the port of `ringfeed run` is only for reading\nhint: Give --data-dir in "
            "place of --server.");
}

void shard_lock_routes_add(Api *api, RouteContext *context) {
    static const ApiRoute routes[] = {
        {"GET", "/api/v2/changefeeds/{id}/shard_locks", get_locks, API_GUARDED, API_AT_MAINTAINER},
        {"POST", "/api/v2/changefeeds/{id}/shard_locks/unlock", post_unlock, API_GUARDED, API_AT_MAINTAINER},
        {0},
    };
    api_add_routes(api, routes, context);
}

#include "appliance/migration/feed_hold.h"

#include "appliance/cli/api_client.h"
#include "appliance/sources/mysql/server.h"

#include <inttypes.h>

enum {
    ANSWER_LIMIT_S = 45, /* Beyond the coordinator's own. */
    RENEWAL_INTERVAL_S = 5,
};

struct FeedHold {
    const Endpoints *endpoints;
    long long id;
    bool is_released;
    GThread *keeper;
    GAsyncQueue *keeper_orders; /* Any item ends the keeper. */
};

static void explain_refusal(GError **error) {
    static const struct {
        const char *words;
        const char *hint;
    } hints[] = {
        {"copy", "Wait until `ringfeed status` shows no copy, or give a longer --timeout."},
        {"lags", "Wait until `ringfeed status` shows a lag of a few seconds at most."},
        {"another", "Let the other verify or cutover finish; the hold of one that was killed ends in 30 s."},
    };
    if (error == NULL || strstr((*error)->message, "\nhint: ") != NULL)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++) {
        if (strstr((*error)->message, hints[i].words) != NULL) {
            g_autoptr(GError) cause = g_steal_pointer(error);
            fail_as(error, cause->code, "%s\nhint: %s", cause->message, hints[i].hint);
            return;
        }
    }
}

static json_t *post(const Endpoints *endpoints, const char *query, GError **error) {
    g_autofree char *target = g_strdup_printf("/local/sync_point?id=%s&%s", endpoints->changefeed_id, query);
    json_t *answer = api_call(endpoints->data_dir, "POST", target, ANSWER_LIMIT_S, error);
    if (answer == NULL)
        explain_refusal(error);
    return answer;
}

static bool take_step(const FeedHold *hold, const char *step, GError **error) {
    g_autofree char *query = g_strdup_printf("hold=%lld&step=%s", hold->id, step);
    g_autoptr(json_t) answer = post(hold->endpoints, query, error);
    return answer != NULL;
}

FeedHold *feed_hold_take(const Endpoints *endpoints, GError **error) {
    g_autoptr(json_t) answer = post(endpoints, "step=hold", error);
    if (answer == NULL)
        return NULL;
    FeedHold *hold = g_new0(FeedHold, 1);
    hold->endpoints = endpoints;
    hold->id = json_number_at(answer, "hold");
    return hold;
}

bool feed_hold_reach(FeedHold *hold, const char *file, uint64_t offset, GError **error) {
    g_autofree char *escaped = g_uri_escape_string(file, NULL, false);
    g_autofree char *step = g_strdup_printf("reach&file=%s&offset=%" PRIu64, escaped, offset);
    return take_step(hold, step, error);
}

bool feed_hold_catch_up(FeedHold *hold, Db *source, GError **error) {
    g_autofree char *file = NULL;
    uint64_t offset = 0;
    return server_binlog_end(source, &file, &offset, error) && feed_hold_reach(hold, file, offset, error);
}

/* A renewal that fails shows at the next confirmation. */
static void *keep_renewing(void *data) {
    const FeedHold *hold = data;
    while (g_async_queue_timeout_pop(hold->keeper_orders, RENEWAL_INTERVAL_S * G_TIME_SPAN_SECOND) == NULL)
        take_step(hold, "renew", NULL);
    return NULL;
}

void feed_hold_keep(FeedHold *hold) {
    hold->keeper_orders = g_async_queue_new();
    hold->keeper = g_thread_new("hold", keep_renewing, hold);
}

bool feed_hold_confirm(FeedHold *hold, GError **error) {
    return take_step(hold, "renew", error);
}

bool feed_hold_release(FeedHold *hold, GError **error) {
    if (hold->keeper != NULL) {
        g_async_queue_push(hold->keeper_orders, hold);
        g_thread_join(g_steal_pointer(&hold->keeper));
        g_async_queue_unref(hold->keeper_orders);
    }
    hold->is_released = true;
    return take_step(hold, "release", error);
}

void feed_hold_free(FeedHold *hold) {
    if (!hold->is_released)
        feed_hold_release(hold, NULL);
    g_free(hold);
}

bool feed_hold_require_no_shard_lock(const Endpoints *endpoints, GError **error) {
    const char *id = endpoints->leg == NULL ? endpoints->changefeed_id : endpoints->leg->changefeed_id;
    g_autofree char *target = g_strdup_printf("/api/v2/changefeeds/%s/shard_locks", id);
    g_autoptr(json_t) answer = api_call(endpoints->data_dir, "GET", target, ANSWER_LIMIT_S, NULL);
    const json_t *lock = json_array_get(json_object_get(answer, "items"), 0);
    return lock == NULL || fail(error,
                                "the shards of %s are in the middle of a DDL\nhint: Finish it on those that "
                                "`ringfeed shard-lock "
                                "list` shows as awaited, and try again.",
                                json_text_at(lock, "target"));
}

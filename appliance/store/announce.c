#include "appliance/store/announce.h"

#include <sys/timerfd.h>

enum {
    REPEAT_INTERVAL_MS = 250, /* Also when nothing is new, so that a lost Advance shows. */
    /* A shared stream gathers its news for this long for each subscriber after the first. Otherwise a busy
     * source would bring more Advances than the collector can read. */
    SPACING_US = 200,
    NS_PER_US = 1000,
};

/* Chunks that are all that a stream has after `after_ts`. */
typedef struct {
    Slice chunks;
    uint64_t after_ts;
} Carried;

static void list_lent_spans(const Pb__Advance *lent, SpanList *out) {
    for (size_t i = 0; i < lent->n_spans; i++)
        span_list_add(out, lent->spans[i]->span, position_of_field(lent->spans[i]));
}

static void announce_to(Store *store, Subscription *subscription, SpanList *changed, Carried carried) {
    const Pull *pull = subscription->pull;
    Pb__Mark resolved = *subscription->request->checkpoint;
    g_auto(SpanList) listed = {0};
    SpanList *spans = &listed;
    if (!subscription->is_on_trial) {
        resolved = *stream_resolved(pull->stream);
        resolved.origin = subscription->request->checkpoint->origin;
        if (subscription->lent != NULL)
            list_lent_spans(subscription->lent, &listed);
        if (subscription->needs_all_spans)
            stream_list_spans(pull->stream, subscription->announced_ts, &listed);
        else
            spans = changed;
        subscription->needs_all_spans = false;
        subscription->announced_ts = resolved.ts;
    }
    Pb__Advance advance = PB__ADVANCE__INIT;
    advance.epoch = subscription->request->epoch;
    advance.seq = ++subscription->seq;
    advance.resolved = &resolved;
    advance.spans = span_list_field(spans, &advance.n_spans);
    advance.problem = pull->problem;
    advance.carried_after_ts = carried.after_ts;
    process_send_with_body(store->process, ROLE_BROKER,
                           CONTROL(subscription->index, ADVANCE, advance, &advance),
                           subscription->is_on_trial ? (Slice){0} : carried.chunks);
    g_clear_pointer(&subscription->lent, message_free);
}

static void announce(Store *store, Pull *pull, Carried carried) {
    g_auto(SpanList) changed = {0};
    stream_list_changed_spans(pull->stream, &changed);
    for (guint i = 0; i < pull->subscribers->len; i++) {
        if (pull_subscriber(pull, i)->is_heard)
            announce_to(store, pull_subscriber(pull, i), &changed, carried);
    }
    int64_t spacing_us = (int64_t)(pull->subscribers->len - 1) * SPACING_US;
    pull->has_news = false;
    pull->quiet_until_us = spacing_us == 0 ? 0 : g_get_monotonic_time() + spacing_us;
    pull->repeat_due_ms = process_now_ms(store->process) + REPEAT_INTERVAL_MS;
}

static bool may_speak(const Pull *pull) {
    return pull->quiet_until_us == 0 || g_get_monotonic_time() >= pull->quiet_until_us;
}

void announce_with_chunks(Store *store, Pull *pull, Slice chunks, uint64_t after_ts) {
    if (may_speak(pull))
        announce(store, pull, (Carried){chunks, after_ts});
}

/* Setting it, or clearing it with 0, also ends its last ringing. */
static void set_timer(Store *store, int64_t at_us) {
    if (at_us == store->timer_us)
        return;
    store->timer_us = at_us;
    struct itimerspec when = {.it_value = {at_us / G_USEC_PER_SEC, at_us % G_USEC_PER_SEC * NS_PER_US}};
    timerfd_settime(store->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

void announce_due(Store *store) {
    int64_t wake_us = 0;
    for (guint i = 0; i < store->pulls->len; i++) {
        Pull *pull = store_pull(store, i);
        if (!pull->has_news && process_now_ms(store->process) < pull->repeat_due_ms)
            continue;
        if (may_speak(pull))
            announce(store, pull, (Carried){0});
        else if (wake_us == 0 || pull->quiet_until_us < wake_us)
            wake_us = pull->quiet_until_us;
    }
    set_timer(store, wake_us);
}

#include "appliance/collector/marks.h"

enum {
    KEEP_INTERVAL_MS = 20,
    TRAIL_MAX = 4096,
};

void marks_clear(Marks *marks) {
    g_queue_clear_full(&marks->trail, message_free);
}

const Pb__Mark *marks_newest(const Marks *marks) {
    return marks->trail.tail->data;
}

/* Drops every second one, but neither end. */
static void thin(Marks *marks) {
    for (GList *kept = marks->trail.head; kept->next != NULL && kept->next->next != NULL; kept = kept->next) {
        message_free(kept->next->data);
        g_queue_delete_link(&marks->trail, kept->next);
    }
}

void marks_add(Marks *marks, const Pb__Mark *mark, int64_t now_ms) {
    const Pb__Mark *newest = g_queue_peek_tail(&marks->trail);
    if (newest != NULL &&
        (mark->ts < newest->ts || (mark->ts == newest->ts && mark->as_of_us <= newest->as_of_us)))
        return;
    bool is_too_close = marks->trail.length > 1 && now_ms - marks->last_kept_ms < KEEP_INTERVAL_MS;
    if (newest != NULL && (mark->ts == newest->ts || is_too_close))
        message_free(g_queue_pop_tail(&marks->trail));
    else
        marks->last_kept_ms = now_ms;
    g_queue_push_tail(&marks->trail, message_copy(mark));
    if (marks->trail.length > TRAIL_MAX)
        thin(marks);
}

const Pb__Mark *marks_pass(Marks *marks, uint64_t ts) {
    while (marks->trail.length > 1 && ((const Pb__Mark *)marks->trail.head->next->data)->ts <= ts)
        message_free(g_queue_pop_head(&marks->trail));
    return marks->trail.head->data;
}

/* `found` knows nothing of XA transactions that were prepared in earlier files. */
static uint64_t reread_ts_at(const Pb__Mark *found, const Pb__Mark *before) {
    if (before->reread_ts != 0)
        return before->reread_ts;
    if (!g_str_equal(before->file, found->file))
        return before->ts + 1;
    return found->reread_ts == 0 ? 0 : found->reread_ts - found->ts_base + before->ts_base;
}

void marks_refine(Marks *marks, const Pb__Mark *found, uint64_t ts) {
    const Pb__Mark *before = marks->trail.head->data;
    if (!g_str_equal(found->server, before->server) || found->ts - found->ts_base + before->ts_base != ts)
        return;
    Pb__Mark exact = *found;
    exact.ts = ts;
    exact.ts_base = before->ts_base;
    exact.origin = before->origin;
    exact.skip_gtids = before->skip_gtids;
    exact.as_of_us = MAX(found->as_of_us, before->as_of_us);
    exact.reread_ts = reread_ts_at(found, before);
    message_replace(&marks->trail.head->data, &exact);
}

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

#include "appliance/collector/stop_mark.h"

#include "proto/place.h"

enum {
    ANSWER_LIMIT_MS = 60000 /* The puller reads the target's file from its start. */
};

static void ask_puller(Feed *feed, const Pb__Mark *before) {
    g_autofree char *position = place_after(before, feed->stop_ts);
    Pb__Locate locate = PB__LOCATE__INIT;
    locate.request = feed->stop_search.request = feed_new_id();
    locate.source_uri = feed->definition->source_uri;
    locate.start_at = position;
    feed->stop_search.ends_ms = feed_now_ms(feed) + ANSWER_LIMIT_MS;
    process_send(feed->process, ROLE_PULLER, CONTROL(feed->index, LOCATE, locate, &locate));
}

bool stop_mark_is_settled(Feed *feed) {
    const Pb__Mark *before = marks_pass(&feed->marks, feed->stop_ts);
    if (before->ts == feed->stop_ts)
        return true;
    if (feed->stop_search.request == 0)
        ask_puller(feed, before);
    return feed_now_ms(feed) >= feed->stop_search.ends_ms;
}

void stop_mark_on_located(Feed *feed, const Pb__Located *located) {
    if (feed->stop_search.request == 0 || located->request != feed->stop_search.request)
        return;
    feed->stop_search.ends_ms = 0;
    if (located->start != NULL)
        marks_refine(&feed->marks, located->start, feed->stop_ts);
}

void stop_mark_on_new_puller(Feed *feed) {
    feed->stop_search.request = 0;
}

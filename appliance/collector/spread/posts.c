#include "appliance/collector/spread/posts.h"

#include "appliance/collector/flow.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/insight.h"
#include "proto/span.h"

enum {
    STARVED_TICKS_MAX = 30
};

struct Post {
    uint64_t group;
    Dispatcher *dispatcher;
    Pb__SpreadKeyRange *keys; /* NULL for whole tables. */
    Span *range;              /* Then NULL too. */
    GPtrArray *unwritten;     /* Spans whose first rows the maintainer's sink wants to hear of. */
    Position reported;
    bool is_called_back;
    Position awaits_after;  /* While it is called back: what it had received at the last tick, */
    unsigned starved_ticks; /* and for how long it has neither got nor written rows. */
};

static void post_free(void *data) {
    Post *post = data;
    message_free(post->keys);
    g_clear_pointer(&post->range, span_free);
    g_ptr_array_unref(post->unwritten);
    g_free(post);
}

void posts_init(Posts *posts) {
    *posts = (Posts){
        .by_group = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, post_free),
        .by_table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        .applied = talk_list_new(),
        .waits = talk_list_new(),
        .returns = talk_list_new(),
        .written_spans = g_ptr_array_new_with_free_func(g_free)};
}

void posts_clear(Posts *posts) {
    g_hash_table_unref(posts->by_group);
    g_hash_table_unref(posts->by_table);
    g_ptr_array_unref(posts->applied);
    g_ptr_array_unref(posts->waits);
    g_ptr_array_unref(posts->returns);
    g_ptr_array_unref(posts->written_spans);
}

/* The name under which the store announces the rows of its span at `index`. */
static const char *table_at(const Post *post, guint index) {
    return post->keys != NULL ? post->keys->table
                              : ((const Span *)post->dispatcher->spans->pdata[index])->table.span;
}

static bool is_wanted_table(Feed *feed, const char *name) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    return span_split(name, &database, &table) && feed_wants_span(feed, name);
}

static bool is_sound_range(Feed *feed, const Pb__SpreadGroup *group) {
    const char *table = group->key_range->table;
    const Span *known = g_hash_table_lookup(feed->spans, table);
    return group->n_spans == 1 && is_wanted_table(feed, table) && span_is_key_range(group->spans[0]->name) &&
           (known == NULL || known->dispatcher == NULL);
}

static bool is_sound(Feed *feed, const Pb__SpreadGroup *group) {
    if (group->applied == NULL || group->n_spans == 0 ||
        g_hash_table_contains(deputy_posts(feed)->by_group, &group->applied->group))
        return false;
    if (group->key_range != NULL)
        return is_sound_range(feed, group);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < group->n_spans; i++) {
        char *name = group->spans[i]->name;
        if (!g_hash_table_add(seen, name) || g_hash_table_contains(feed->spans, name) ||
            !is_wanted_table(feed, name))
            return false;
    }
    return true;
}

static Dispatcher *attach(Feed *feed, Post *post, const Pb__SpreadGroup *group) {
    Position applied = talk_position(group->applied);
    if (group->key_range != NULL) {
        const Span *table = feed_span(feed, group->key_range->table);
        post->keys = message_copy(group->key_range);
        post->range = split_range_new(table, group->spans[0]->name);
        return range_attach(feed, post->range, table, applied);
    }
    g_autoptr(GPtrArray) spans = g_ptr_array_new();
    for (size_t i = 0; i < group->n_spans; i++)
        g_ptr_array_add(spans, feed_span(feed, group->spans[i]->name));
    return group_attach(feed, spans, applied);
}

static void listen_for(Feed *feed, const char *table, Dispatcher *dispatcher) {
    GHashTable *by_table = deputy_posts(feed)->by_table;
    if (!g_hash_table_contains(by_table, table))
        g_hash_table_insert(by_table, g_strdup(table), g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(by_table, table), dispatcher);
    census_add(feed->census, feed_span(feed, table)->table.span, 0);
}

/* Nothing is kept of a table that has left, so it never comes back with a definition from before a DDL. */
static void stop_listening(Feed *feed, const char *table, Dispatcher *dispatcher) {
    GHashTable *by_table = deputy_posts(feed)->by_table;
    GPtrArray *listeners = g_hash_table_lookup(by_table, table);
    g_ptr_array_remove(listeners, dispatcher);
    if (listeners->len > 0)
        return;
    g_hash_table_remove(by_table, table);
    spans_remove(feed, feed_span(feed, table));
}

/* What the store announced before the group came is not known, so it may have rows up to resolved-ts. */
static bool start(Feed *feed, const Pb__SpreadGroup *group) {
    if (!is_sound(feed, group))
        return false;
    Posts *posts = deputy_posts(feed);
    Post *post = g_new(Post, 1);
    *post = (Post){.group = group->applied->group, .unwritten = g_ptr_array_new()};
    g_hash_table_insert(posts->by_group, &post->group, post);
    Dispatcher *dispatcher = post->dispatcher = attach(feed, post, group);
    dispatcher->post = post;
    dispatcher->limit = (Position){0, 0};
    dispatcher->newest_ts = feed->resolved_ts;
    dispatcher->goes_alone = group->has_failed;
    for (guint i = 0; i < dispatcher->spans->len; i++) {
        Span *span = dispatcher->spans->pdata[i];
        talk_take_progress(span, group->spans[i]);
        span->table.in_order = group->spans[i]->in_order;
        listen_for(feed, table_at(post, i), dispatcher);
        if (feed->sink->ops->note_table != NULL && post->keys == NULL)
            g_ptr_array_add(post->unwritten, span);
    }
    g_ptr_array_add(posts->applied, talk_position_new(post->group, post->reported));
    return true;
}

static bool raise_limit(const Posts *posts, const Pb__SpreadPosition *limit) {
    const Post *post = g_hash_table_lookup(posts->by_group, &limit->group);
    if (post == NULL)
        return false;
    post->dispatcher->limit = position_max(post->dispatcher->limit, talk_position(limit));
    dispatcher_touch(post->dispatcher);
    return true;
}

static bool call_back(const Posts *posts, uint64_t group) {
    Post *post = g_hash_table_lookup(posts->by_group, &group);
    if (post == NULL)
        return false;
    post->is_called_back = true;
    dispatcher_touch(post->dispatcher);
    return true;
}

bool posts_take_orders(Feed *feed, const Pb__SpreadOrders *orders) {
    bool are_sound = true;
    for (size_t i = 0; are_sound && i < orders->n_starts; i++)
        are_sound = start(feed, orders->starts[i]);
    for (size_t i = 0; are_sound && i < orders->n_limits; i++)
        are_sound = raise_limit(deputy_posts(feed), orders->limits[i]);
    for (size_t i = 0; are_sound && i < orders->n_stops; i++)
        are_sound = call_back(deputy_posts(feed), orders->stops[i]);
    return are_sound;
}

void deputy_note_rows(Feed *feed, const Pb__SpanPosition *newest) {
    const GPtrArray *listeners = g_hash_table_lookup(deputy_posts(feed)->by_table, newest->span);
    for (guint i = 0; listeners != NULL && i < listeners->len; i++)
        flow_note_rows(listeners->pdata[i], newest->ts);
}

KeyRange deputy_key_range(const Dispatcher *dispatcher) {
    const Pb__SpreadKeyRange *keys = dispatcher->post->keys;
    return (KeyRange){keys->table, slice_of_field(keys->start_key), slice_of_field(keys->end_key)};
}

/* The sink makes its cache for a table's first rows. */
static void note_written(Posts *posts, Post *post) {
    for (guint i = post->unwritten->len; i > 0 && !post->dispatcher->is_writing; i--) {
        const Span *span = post->unwritten->pdata[i - 1];
        if (span->table.cache == NULL)
            continue;
        g_ptr_array_add(posts->written_spans, g_strdup(span->table.span));
        g_ptr_array_remove_index_fast(post->unwritten, i - 1);
    }
}

static void note_applied(Post *post) {
    const Dispatcher *dispatcher = post->dispatcher;
    Posts *posts = deputy_posts(dispatcher->feed);
    note_written(posts, post);
    Position applied = position_min(dispatcher_applied(dispatcher), dispatcher->limit);
    if (!position_before(post->reported, applied))
        return;
    post->reported = applied;
    g_ptr_array_add(posts->applied, talk_position_new(post->group, applied));
}

static void give_back(Post *post) {
    Dispatcher *dispatcher = post->dispatcher;
    Feed *feed = dispatcher->feed;
    Posts *posts = deputy_posts(feed);
    g_ptr_array_add(posts->returns, talk_group_new(dispatcher, post->group));
    for (guint i = 0; i < dispatcher->spans->len; i++)
        stop_listening(feed, table_at(post, i), dispatcher);
    dispatcher_remove(feed, dispatcher);
    g_hash_table_remove(posts->by_group, &post->group);
}

bool deputy_look_at(Dispatcher *dispatcher) {
    Post *post = dispatcher->post;
    if (post == NULL)
        return false;
    note_applied(post);
    if (post->is_called_back && dispatcher_is_between_writes(dispatcher)) {
        give_back(post);
        return true;
    }
    /* The maintainer's store is ahead of this one. */
    if (position_before(post->reported, dispatcher->limit) && dispatcher_is_caught_up(dispatcher))
        g_hash_table_add(dispatcher->feed->gated, dispatcher);
    return false;
}

static bool has_starved(Post *post) {
    const Dispatcher *dispatcher = post->dispatcher;
    bool has_moved = dispatcher->is_writing || !position_equal(dispatcher->received, post->awaits_after);
    post->awaits_after = dispatcher->received;
    post->starved_ticks = has_moved ? 0 : post->starved_ticks + 1;
    return post->starved_ticks >= STARVED_TICKS_MAX;
}

/* Only the run's end rolls an open transaction back. */
void posts_on_tick(Feed *feed) {
    g_autoptr(GList) active = g_hash_table_get_keys(feed->active);
    for (const GList *next = active; next != NULL; next = next->next) {
        Post *post = ((const Dispatcher *)next->data)->post;
        if (post != NULL && post->is_called_back && has_starved(post))
            feed_end(feed,
                     g_error_new(RF_ERROR, RF_ERROR_PASSING,
                                 "it cannot give back %s, since it gets no more rows of an open transaction",
                                 table_at(post, 0)));
    }
}

void posts_note_all_applied(Feed *feed) {
    g_autoptr(GList) active = g_hash_table_get_keys(feed->active);
    for (const GList *next = active; next != NULL; next = next->next) {
        Post *post = ((const Dispatcher *)next->data)->post;
        if (post != NULL)
            note_applied(post);
    }
}

/* What holds up a group short of its limit is this appliance's store, not a sync point. */
static Pb__SpreadWait *wait_new(const Post *post) {
    Pb__SpreadWait wait = PB__SPREAD_WAIT__INIT;
    wait.group = post->group;
    wait.wait = insight_wait_of(post->dispatcher);
    if (wait.wait == PB__SLOWEST_TABLE__WAIT__HORIZON)
        wait.wait = PB__SLOWEST_TABLE__WAIT__ROWS;
    wait.pending_bytes = post->dispatcher->path.bytes;
    wait.oldest_pending_us = insight_oldest_row_us(post->dispatcher);
    return message_copy(&wait);
}

void posts_note_waits(Feed *feed) {
    g_autoptr(GList) active = g_hash_table_get_keys(feed->active);
    for (const GList *next = active; next != NULL; next = next->next) {
        const Dispatcher *dispatcher = next->data;
        if (dispatcher->post != NULL && position_before(dispatcher->post->reported, dispatcher->limit))
            g_ptr_array_add(deputy_posts(feed)->waits, wait_new(dispatcher->post));
    }
}

bool posts_have_news(const Posts *posts) {
    return posts->applied->len + posts->waits->len + posts->returns->len + posts->written_spans->len > 0;
}

void posts_lend_news(const Posts *posts, Pb__SpreadReport *report) {
    talk_lend(*report, applied, posts->applied);
    talk_lend(*report, waits, posts->waits);
    talk_lend(*report, returns, posts->returns);
    talk_lend(*report, written_spans, posts->written_spans);
}

void posts_forget_news(Posts *posts) {
    g_ptr_array_set_size(posts->applied, 0);
    g_ptr_array_set_size(posts->waits, 0);
    g_ptr_array_set_size(posts->returns, 0);
    g_ptr_array_set_size(posts->written_spans, 0);
}

#include "appliance/sources/tikv/table_feeds.h"

#include "appliance/sources/tikv/codec/keys.h"

/* A table without partitions, or one partition. */
typedef struct {
    int64_t physical_id;
    FeedRange *range;
    TidbTable *owner;
    uint64_t opened_ts; /* The last ts at which it was asked for. */
} TableFeed;

struct TableFeeds {
    RegionFeed *feed;
    Sorter *sorter;
    const StreamOutput *output;
    GHashTable *by_id;
    const TableFeed *slowest; /* As last found, or NULL. */
    uint64_t slowest_ts;
};

static void table_feed_free(void *data) {
    tidb_table_unref(((TableFeed *)data)->owner);
    g_free(data);
}

TableFeeds *table_feeds_new(RegionFeed *feed, Sorter *sorter, const StreamOutput *output) {
    TableFeeds *feeds = g_new(TableFeeds, 1);
    *feeds = (TableFeeds){.feed = feed,
                          .sorter = sorter,
                          .output = output,
                          .by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, table_feed_free)};
    return feeds;
}

void table_feeds_free(TableFeeds *feeds) {
    g_hash_table_unref(feeds->by_id);
    g_free(feeds);
}

static bool take_row(void *sorter, const TikvRow *row, GError **error) {
    return sorter_add(sorter, row, error);
}

static TableFeed *find(const TableFeeds *feeds, int64_t physical_id) {
    return g_hash_table_lookup(feeds->by_id, &physical_id);
}

typedef void (*Visit)(TableFeeds *feeds, const TidbTable *table, int64_t physical_id, uint64_t ts);

static void visit_wanted(TableFeeds *feeds, const GPtrArray *tables, Visit visit, uint64_t ts) {
    for (guint i = 0; i < tables->len; i++) {
        const TidbTable *table = tables->pdata[i];
        if (!stream_wants(feeds->output, table->database, table->name))
            continue;
        for (guint part = 0; part < table->physical_ids->len; part++)
            visit(feeds, table, g_array_index(table->physical_ids, int64_t, part), ts);
    }
}

static void open_one(TableFeeds *feeds, G_GNUC_UNUSED const TidbTable *table, int64_t physical_id,
                     uint64_t ts) {
    TableFeed *one = find(feeds, physical_id);
    if (one == NULL) {
        g_auto(TidbKeyRange) keys = tidb_rows_range(physical_id);
        one = g_new0(TableFeed, 1);
        one->physical_id = physical_id;
        one->range = region_feed_add(feeds->feed, buffer_slice(&keys.start), buffer_slice(&keys.end), ts,
                                     take_row, feeds->sorter);
        g_hash_table_insert(feeds->by_id, &one->physical_id, one);
        feeds->slowest = NULL;
    }
    one->opened_ts = ts;
}

void table_feeds_open(TableFeeds *feeds, const GPtrArray *tables, uint64_t ts) {
    visit_wanted(feeds, tables, open_one, ts);
}

static void own(TableFeeds *feeds, const TidbTable *table, int64_t physical_id, G_GNUC_UNUSED uint64_t ts) {
    TableFeed *one = find(feeds, physical_id);
    if (one == NULL)
        return;
    tidb_table_unref(one->owner);
    one->owner = tidb_table_ref(table);
}

static void disown(TableFeeds *feeds, const TidbTable *table, int64_t physical_id, uint64_t ts) {
    TableFeed *one = find(feeds, physical_id);
    if (one == NULL || one->owner != table)
        return;
    g_clear_pointer(&one->owner, tidb_table_unref);
    if (one->opened_ts > ts) /* A later change brings it back. */
        return;
    region_feed_remove(feeds->feed, one->range);
    g_hash_table_remove(feeds->by_id, &physical_id);
    feeds->slowest = NULL;
}

void table_feeds_replace(TableFeeds *feeds, const GPtrArray *before, const GPtrArray *after, uint64_t ts) {
    visit_wanted(feeds, after, own, ts);
    visit_wanted(feeds, before, disown, ts);
}

const TidbTable *table_feeds_owner(const TableFeeds *feeds, Slice key) {
    int64_t physical_id = 0;
    Slice handle;
    const TableFeed *one = tidb_row_key_read(key, &physical_id, &handle) ? find(feeds, physical_id) : NULL;
    return one == NULL ? NULL : one->owner;
}

/* No feed falls back, so the least ts stands for as long as the slowest has not moved. */
uint64_t table_feeds_resolved_ts(TableFeeds *feeds) {
    if (feeds->slowest != NULL && feed_range_resolved_ts(feeds->slowest->range) == feeds->slowest_ts)
        return feeds->slowest_ts;
    feeds->slowest_ts = UINT64_MAX;
    GHashTableIter all;
    g_hash_table_iter_init(&all, feeds->by_id);
    for (void *next = NULL; g_hash_table_iter_next(&all, NULL, &next);) {
        const TableFeed *one = next;
        uint64_t ts = feed_range_resolved_ts(one->range);
        if (ts < feeds->slowest_ts) {
            feeds->slowest = one;
            feeds->slowest_ts = ts;
        }
    }
    return feeds->slowest_ts;
}

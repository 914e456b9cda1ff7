/* Shard locks, as a cause of lag. */
#include "appliance/coordinator/sight/causes.h"
#include "appliance/runtime/figures.h"

enum {
    SHARDS_SHOWN_MAX = 8,
    LOCKS_SHOWN_MAX = 4,
    STATEMENT_BYTES_MAX = 200,
};

static void add_shard(GString *text, const Pb__ShardName *shard) {
    if (shard->span[0] == '\0')
        g_string_append_printf(text, "the source %s", shard->source_id);
    else if (shard->source_id[0] == '\0')
        g_string_append(text, shard->span);
    else
        g_string_append_printf(text, "%s of %s", shard->span, shard->source_id);
}

static void note_lock(Finding *finding, const Pb__ShardLockView *lock, int64_t now_us) {
    g_autoptr(GString) awaited = g_string_new(lock->n_awaited == 0 ? "no shard" : NULL);
    for (size_t i = 0; i < MIN(lock->n_awaited, SHARDS_SHOWN_MAX); i++) {
        g_string_append(awaited, i == 0 ? "" : ", ");
        add_shard(awaited, lock->awaited[i]);
    }
    if (lock->n_awaited > SHARDS_SHOWN_MAX)
        g_string_append_printf(awaited, " and %zu more", lock->n_awaited - SHARDS_SHOWN_MAX);
    finding_add(finding, "The shard lock %s on %s has been open for %s, and awaits %s.", lock->id,
                lock->target, figure_duration((double)MAX(now_us - lock->opened_at_us, 0) / 1000).text,
                awaited->str);
    if (lock->statement.len > 0)
        finding_add(finding, "Its statement: %.*s", (int)MIN(lock->statement.len, STATEMENT_BYTES_MAX),
                    (const char *)lock->statement.data);
}

void note_shard_locks(Finding *finding, const FeedReading *feed, int64_t now_us) {
    for (size_t i = 0; i < MIN(feed->shard_lock_count, LOCKS_SHOWN_MAX); i++)
        note_lock(finding, feed->shard_locks[i], now_us);
    if (feed->shard_lock_count > LOCKS_SHOWN_MAX)
        finding_add(finding, "Further shard locks: %zu.", feed->shard_lock_count - LOCKS_SHOWN_MAX);
}

Finding *find_shard_lock(const FeedReading *feed) {
    if (feed->shard_lock_count == 0)
        return NULL;
    const Pb__ShardLockView *lock = feed->shard_locks[0];
    for (size_t i = 1; i < feed->shard_lock_count && !lock->holds_rows; i++)
        lock = feed->shard_locks[i];
    Finding *finding = finding_new(FINDING_SHARD_LOCK, "collector",
                                   lock->holds_rows ? "Some shards of %s wait for the others to run a DDL."
                                                    : "The shards of %s differ for now; their rows flow.",
                                   lock->target);
    return finding_advise(finding,
                          "Run the DDL on the awaited shards; other tables go on. If one never will, see "
                          "ringfeed shard-lock unlock --help.");
}

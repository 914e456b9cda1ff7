#include "appliance/collector/splits.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/flow.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/spread/spread.h"
#include "appliance/collector/window.h"
#include "proto/tso.h"

#include <inttypes.h>

enum {
    ASK_INTERVAL_MS = 60000,
    ASK_AGAIN_MS = 2000, /* After a DDL, or a plan that could not be followed. */
};

typedef enum {
    SPLIT_WANTED, /* The table's dispatcher is to end its write and start no other. */
    SPLIT_BEGINNING,
    SPLIT_FLOWING,
    SPLIT_MERGING,
} SplitPhase;

struct Split {
    Span *table;
    SplitPhase phase;
    Pb__TableSplit *plan; /* NULL if an earlier run split it. */
    GPtrArray *ranges;    /* Span, in key order. Each has its first key for a cursor; the first has none. */
    Position until;       /* Where it is to be merged; POSITION_MAX while it may stay. */
};

struct Splits {
    GPtrArray *all;
    GPtrArray *dead_rows; /* Names of ranges that were merged, and whose rows a crash has left. */
    uint64_t request;
    uint64_t asked_ddls; /* The plan holds only while no DDL has run since. */
    int64_t asked_ms;
    bool is_outdated;
};

typedef struct {
    Job job;
    Split *split;
    Window *window;
    GPtrArray *dead_rows;
} SplitJob;

static Span *range_at(const Split *split, guint index) {
    return split->ranges->pdata[index];
}

static Slice first_key(const Span *range) {
    gsize size = 0;
    const void *key = range->progress.cursor == NULL ? NULL : g_bytes_get_data(range->progress.cursor, &size);
    return slice_of(key, size);
}

static char *range_name(const Span *table, uint64_t version, guint index) {
    return g_strdup_printf("%s#%" PRIu64 ".%u", table->table.span, version, index);
}

Span *split_range_new(const Span *table, const char *name) {
    Span *range = g_new0(Span, 1);
    range->table.span = g_strdup(name);
    range->table.target = g_strdup(table->table.target);
    range->table.overwrites = table->table.overwrites;
    range->is_inexact = table->is_inexact;
    return range;
}

static void add_range(Split *split, uint64_t version, const Progress *progress) {
    g_autofree char *name = range_name(split->table, version, split->ranges->len);
    Span *range = split_range_new(split->table, name);
    progress_set(&range->progress, progress);
    progress_set(&range->committed, progress);
    g_ptr_array_add(split->ranges, range);
}

static void split_free(void *data) {
    message_free(((Split *)data)->plan);
    g_ptr_array_unref(((Split *)data)->ranges);
    g_free(data);
}

static Split *split_new(Feed *feed, Span *table) {
    Split *split = g_new(Split, 1);
    *split =
        (Split){.table = table, .ranges = g_ptr_array_new_with_free_func(span_free), .until = POSITION_MAX};
    span_attach(feed, table, position_end_of(feed->resolved_ts))->split = split;
    g_ptr_array_add(feed->splits->all, split);
    return split;
}

static void split_end(Feed *feed, Split *split) {
    split->table->dispatcher->split = NULL;
    dispatcher_touch(split->table->dispatcher);
    feed->splits->is_outdated = true;
    g_ptr_array_remove(feed->splits->all, split);
}

static void count_ranges(const Feed *feed) {
    uint64_t count = 0;
    for (guint i = 0; i < feed->splits->all->len; i++) {
        const Split *split = feed->splits->all->pdata[i];
        count += split->phase >= SPLIT_FLOWING ? split->ranges->len : 0;
    }
    ledger_set(&feed->cells->key_ranges, count);
}

/* The table's dispatcher gives up its rows, and from then on counts as caught up. */
static void start_ranges(Feed *feed, Split *split) {
    Dispatcher *whole = split->table->dispatcher;
    Position applied = dispatcher_applied(whole);
    flow_close(whole);
    flow_drop_waiting(whole);
    whole->newest_ts = 0;
    dispatcher_touch(whole);
    for (guint i = 0; i < split->ranges->len; i++) {
        Dispatcher *dispatcher = range_attach(feed, range_at(split, i), split->table, applied);
        dispatcher->split = split;
    }
    split->phase = SPLIT_FLOWING;
    count_ranges(feed);
}

static void end_ranges(Feed *feed, Split *split) {
    Dispatcher *whole = split->table->dispatcher;
    whole->received = POSITION_MAX;
    whole->newest_ts = split->table->newest_ts;
    for (guint i = 0; i < split->ranges->len; i++) {
        const Span *range = range_at(split, i);
        whole->received = position_min(whole->received, dispatcher_applied(range->dispatcher));
        split->table->passed_ts = MAX(split->table->passed_ts, range->passed_ts);
        dispatcher_remove(feed, range->dispatcher);
    }
    split_end(feed, split);
    count_ranges(feed);
}

static bool job_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    SplitJob *own = (SplitJob *)job;
    return sink->write(session, &own->window, 1, true, error) &&
           (own->dead_rows->len == 0 || sink->forget(session, own->dead_rows, error));
}

static void job_finish(Job *job) {
    Feed *feed = job->owner;
    Split *split = ((SplitJob *)job)->split;
    pool_give_back(job->worker);
    if (job->error != NULL) {
        if (error_is(job->error, RF_ERROR_LOCKED))
            job->error->code = RF_ERROR_PASSING;
        g_prefix_error(&job->error, "could not record the key ranges of %s: ", split->table->table.span);
        feed_end(feed, g_steal_pointer(&job->error));
        return;
    }
    moves_apply(feed, ((SplitJob *)job)->window->moves, true);
    split->table->dispatcher->is_writing = false;
    feed->barriers_changed = true;
    g_message("%s is %s %u key ranges", split->table->table.span,
              split->phase == SPLIT_BEGINNING ? "split into" : "merged from", split->ranges->len);
    if (split->phase == SPLIT_BEGINNING)
        start_ranges(feed, split);
    else
        end_ranges(feed, split);
}

static void job_clear(Job *job) {
    window_free(((SplitJob *)job)->window);
    g_ptr_array_unref(((SplitJob *)job)->dead_rows);
}

/* Of the newest row that any range has applied. */
static Position newest_progress(const Split *split) {
    Position newest = split->table->progress.position;
    for (guint i = 0; i < split->ranges->len; i++)
        newest = position_max(newest, range_at(split, i)->progress.position);
    return newest;
}

static void start_job(Feed *feed, Split *split, SplitPhase phase) {
    SplitJob job = {.job = {.run = job_run, .finish = job_finish, .clear = job_clear},
                    .split = split,
                    .window = window_new(),
                    .dead_rows = feed->splits->dead_rows};
    feed->splits->dead_rows = g_ptr_array_new_with_free_func(g_free);
    moves_add(job.window->moves, split->table)->to.position = newest_progress(split);
    for (guint i = 0; i < split->ranges->len; i++) {
        Span *range = range_at(split, i);
        ProgressMove *move = moves_add(job.window->moves, range);
        if (phase == SPLIT_BEGINNING)
            continue;
        move->to.position = (Position){0, 0}; /* The sink forgets only what its checkpoint has passed. */
        range->dispatcher->is_writing = true;
        g_ptr_array_add(job.dead_rows, g_strdup(range->table.span));
    }
    split->phase = phase;
    split->table->dispatcher->is_writing = true;
    feed_start_job(feed, pool_take(feed->ddl_pool), g_memdup2(&job, sizeof job));
}

Position split_gate(const Dispatcher *dispatcher) {
    const Split *split = dispatcher->split;
    if (split->phase == SPLIT_WANTED)
        return (Position){0, 0};
    return dispatcher->is_key_range ? split->until : POSITION_MAX;
}

/* One that the ranges have passed is being read again, under other filters. */
bool split_holds_barrier(const Dispatcher *dispatcher, Position barrier) {
    return dispatcher->split->phase == SPLIT_WANTED ||
           position_before(newest_progress(dispatcher->split), barrier);
}

bool split_note_rows(const Dispatcher *dispatcher, uint64_t newest_ts) {
    const Split *split = dispatcher->split;
    for (guint i = 0; split->phase >= SPLIT_FLOWING && i < split->ranges->len; i++)
        flow_note_rows(range_at(split, i)->dispatcher, newest_ts);
    return split->phase >= SPLIT_FLOWING;
}

KeyRange split_key_range(const Dispatcher *dispatcher) {
    const Split *split = dispatcher->split;
    guint index = 0;
    g_ptr_array_find(split->ranges, dispatcher->spans->pdata[0], &index);
    KeyRange keys = {.table = split->table->table.span, .start = first_key(range_at(split, index))};
    if (index + 1 < split->ranges->len)
        keys.end = first_key(range_at(split, index + 1));
    return keys;
}

bool split_awaits_merge(const Dispatcher *dispatcher) {
    return !position_before(dispatcher_applied(dispatcher), dispatcher->split->until);
}

bool split_has_ranges(const Span *table) {
    const Dispatcher *whole = table->dispatcher;
    return whole != NULL && !whole->is_key_range && whole->split != NULL &&
           whole->split->phase >= SPLIT_FLOWING;
}

void split_claim_rows(const Dispatcher *dispatcher, Block *block) {
    Span *range = dispatcher->spans->pdata[0];
    for (size_t i = 0; i < block->table_count; i++)
        ((RunTable *)block->tables)[i].table = &range->table;
}

static bool feed_may_split(const Feed *feed) {
    const Pb__Config *config = feed->definition->config;
    return config != NULL && config->splits_tables && mark_is_tso(feed->checkpoint) &&
           feed->sink->ops->forget != NULL && feed->sink->atomicity == ATOMICITY_NONE && feed->redo == NULL;
}

static bool table_may_split(const Feed *feed, const Span *table) {
    return table->progress.copy == COPY_DONE && !feed_may_share(feed, table->table.target) &&
           topology_component(feed->topology, table->folded) == NULL &&
           position_equal(barriers_gate(feed->barriers, table->folded), POSITION_MAX);
}

/* Lanes may have left rows beyond a progress row, so the ranges meet only past all that was ever handed out.
 */
static void plan_merge(const Feed *feed, Split *split) {
    split->until = position_min(split->until, position_end_of(MAX(feed->resolved_ts, feed->ahead_ts)));
}

static bool plan_is_current(const Feed *feed) {
    return ledger_get(&feed->cells->ddls) == feed->splits->asked_ddls;
}

/* The same holds for a table that is to be split: no lane may be left over from a failed write. */
static void begin_if_due(Feed *feed, Split *split) {
    Dispatcher *whole = split->table->dispatcher;
    spread_await(whole);
    if (whole->is_writing)
        return;
    if (!plan_is_current(feed) || !table_may_split(feed, split->table) || whole->goes_alone ||
        whole->failure != NULL || position_whole_ts(dispatcher_applied(whole)) < feed->ahead_ts) {
        split_end(feed, split);
        return;
    }
    const Progress *own = &split->table->progress;
    add_range(split, own->version + 1, &(Progress){.position = own->position});
    for (size_t i = 0; i < split->plan->n_keys; i++) {
        g_autoptr(GBytes) key = g_bytes_new(split->plan->keys[i].data, split->plan->keys[i].len);
        add_range(split, own->version + 1, &(Progress){.position = own->position, .cursor = key});
    }
    start_job(feed, split, SPLIT_BEGINNING);
}

static void merge_if_due(Feed *feed, Split *split) {
    const Dispatcher *whole = split->table->dispatcher;
    Position barrier = dispatcher_barrier_gate(whole);
    Position meeting = split->until;
    if (!position_equal(barrier, POSITION_MAX) && split_holds_barrier(whole, barrier))
        meeting = position_min(meeting, position_previous(barrier));
    for (guint i = 0; !position_equal(meeting, POSITION_MAX) && i < split->ranges->len; i++)
        spread_await(range_at(split, i)->dispatcher);
    for (guint i = 0; i < split->ranges->len; i++) {
        const Dispatcher *dispatcher = range_at(split, i)->dispatcher;
        if (dispatcher->is_writing || position_before(dispatcher_applied(dispatcher), meeting))
            return;
    }
    start_job(feed, split, SPLIT_MERGING);
}

void splits_on_turn(Feed *feed) {
    for (guint i = feed->splits->all->len; i > 0 && pool_idle_count(feed->ddl_pool) > 0; i--) {
        Split *split = feed->splits->all->pdata[i - 1];
        if (split->phase == SPLIT_WANTED)
            begin_if_due(feed, split);
        else if (split->phase == SPLIT_FLOWING)
            merge_if_due(feed, split);
    }
}

void splits_on_tick(Feed *feed) {
    Splits *splits = feed->splits;
    if (!feed_may_split(feed) || copy_is_under_way(feed) || feed->advance_seq == 0)
        return;
    uint64_t known_ts = position_whole_ts(feed_horizon(feed));
    bool is_outdated = splits->is_outdated || !plan_is_current(feed);
    int64_t wait_ms = is_outdated && splits->request == 0 ? ASK_AGAIN_MS : ASK_INTERVAL_MS;
    if (known_ts < feed->ahead_ts ||
        (splits->asked_ms != 0 && feed_now_ms(feed) < splits->asked_ms + wait_ms))
        return;
    Pb__Locate locate = PB__LOCATE__INIT;
    locate.request = splits->request = feed_new_id();
    locate.source_uri = feed->definition->source_uri;
    locate.config = feed->definition->config;
    locate.splits_ts = known_ts;
    splits->asked_ms = feed_now_ms(feed);
    splits->asked_ddls = ledger_get(&feed->cells->ddls);
    splits->is_outdated = false;
    process_send(feed->process, ROLE_PULLER, CONTROL(feed->index, LOCATE, locate, &locate));
}

void splits_on_new_puller(Feed *feed) {
    feed->splits->is_outdated |= feed->splits->request != 0;
    feed->splits->request = 0;
}

static const Pb__TableSplit *plan_for(const Pb__Located *located, const Span *table) {
    for (size_t i = 0; i < located->n_splits; i++) {
        if (g_str_equal(located->splits[i]->span, table->table.span))
            return located->splits[i];
    }
    return NULL;
}

static void want_split(Feed *feed, const Pb__TableSplit *plan) {
    Span *table = feed_wants_span(feed, plan->span) ? feed_span(feed, plan->span) : NULL;
    if (table == NULL || (table->dispatcher != NULL && table->dispatcher->split != NULL))
        return;
    const Dispatcher *namesake = group_of(feed, table->folded);
    if (!table_may_split(feed, table) || namesake != table->dispatcher ||
        (namesake != NULL && namesake->spans->len > 1))
        return;
    split_new(feed, table)->plan = message_copy(plan);
}

/* Boundaries move with every region's split. Only another number of ranges is worth a merge. */
void splits_on_located(Feed *feed, const Pb__Located *located) {
    Splits *splits = feed->splits;
    if (splits->request == 0 || located->request != splits->request)
        return;
    splits->request = 0;
    if (located->problem != NULL) {
        g_warning("could not find where to split tables: %s", located->problem->message);
        return;
    }
    for (guint i = 0; i < splits->all->len; i++) {
        Split *split = splits->all->pdata[i];
        const Pb__TableSplit *plan = plan_for(located, split->table);
        if (split->phase == SPLIT_FLOWING && (plan == NULL || plan->n_keys + 1 != split->ranges->len))
            plan_merge(feed, split);
    }
    for (size_t i = 0; i < located->n_splits && plan_is_current(feed); i++)
        want_split(feed, located->splits[i]);
}

/* Takes from `rows` those that the table's present version made. */
static void restore_split(Feed *feed, Span *table, GHashTable *rows) {
    Split *split = NULL;
    for (guint index = 0;; index++) {
        g_autofree char *name = range_name(table, table->progress.version, index);
        const Progress *progress = g_hash_table_lookup(rows, name);
        if (progress == NULL)
            break;
        split = split == NULL ? split_new(feed, table) : split;
        add_range(split, table->progress.version, progress);
        g_hash_table_remove(rows, name);
    }
    if (split == NULL)
        return;
    if (feed->sink->atomicity != ATOMICITY_NONE || !source_is_tidb(feed->definition->source_uri) ||
        topology_component(feed->topology, table->folded) != NULL)
        feed_end(feed, g_error_new(
                           RF_ERROR, RF_ERROR_FATAL,
                           "%s is split into key ranges, which rules out transaction-atomicity, foreign keys "
                           "and `redo apply`\nhint: Run the changefeed as before, but without "
                           "enable-table-across-nodes, until the table is merged.",
                           table->table.span));
    start_ranges(feed, split);
    if (!feed_may_split(feed))
        plan_merge(feed, split);
}

void splits_start(Feed *feed, const GArray *saved_progress) {
    Splits *splits = feed->splits = g_new0(Splits, 1);
    splits->all = g_ptr_array_new_with_free_func(split_free);
    splits->dead_rows = g_ptr_array_new_with_free_func(g_free);
    count_ranges(feed);
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < saved_progress->len; i++) {
        SavedProgress *saved = &g_array_index(saved_progress, SavedProgress, i);
        if (span_is_key_range(saved->span))
            g_hash_table_insert(rows, saved->span, &saved->progress);
    }
    for (guint i = 0; i < saved_progress->len && g_hash_table_size(rows) > 0; i++) {
        Span *table = g_hash_table_lookup(feed->spans, g_array_index(saved_progress, SavedProgress, i).span);
        if (table != NULL)
            restore_split(feed, table, rows);
    }
    g_autoptr(GList) left = g_hash_table_get_keys(rows);
    for (const GList *next = left; next != NULL; next = next->next) {
        g_autofree char *table =
            g_strndup(next->data, (gsize)(strrchr(next->data, '#') - (char *)next->data));
        if (g_hash_table_contains(feed->spans, table))
            g_ptr_array_add(splits->dead_rows, g_strdup(next->data));
    }
}

void splits_clear(Feed *feed) {
    if (feed->splits == NULL)
        return;
    g_ptr_array_unref(feed->splits->all);
    g_ptr_array_unref(feed->splits->dead_rows);
    g_free(feed->splits);
}

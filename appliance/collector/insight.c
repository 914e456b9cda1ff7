#include "appliance/collector/insight.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/redo.h"
#include "appliance/collector/spread/spread.h"
#include "proto/binlog_ts.h"
#include "proto/span.h"

enum {
    TABLE_STATE_COUNT = PB__TABLE_STATE__REMOVING + 1,
    LOCKED_NAMES_MAX = 5,
    BEHIND_US = G_USEC_PER_SEC,
};

/* What one pass over the active dispatchers finds. */
typedef struct {
    uint64_t table_counts[TABLE_STATE_COUNT];
    const Dispatcher *slowest;
    unsigned behind_count;
    unsigned locked_count;
    char *locked_names[LOCKED_NAMES_MAX];
} Survey;

static char *group_name(const Dispatcher *dispatcher) {
    return ((const Span *)dispatcher->spans->pdata[0])->table.span;
}

/* Of its tables that are not being copied. */
static Pb__TableState group_state(const Dispatcher *dispatcher) {
    Pb__TableState state = PB__TABLE_STATE__REPLICATING;
    if (spread_state_of(dispatcher, &state))
        return state;
    if (dispatcher->flow.state == FLOW_REGISTERED)
        return PB__TABLE_STATE__PREPARE;
    if (dispatcher->flow.state == FLOW_RESET)
        return PB__TABLE_STATE__COMMIT;
    if (dispatcher->flow.state == FLOW_CLOSED && !dispatcher_is_caught_up(dispatcher))
        return PB__TABLE_STATE__ABSENT;
    return PB__TABLE_STATE__REPLICATING;
}

Pb__TableState insight_table_state(const Span *span) {
    if (span->progress.copy != COPY_DONE)
        return PB__TABLE_STATE__PREPARE;
    return span->dispatcher == NULL ? PB__TABLE_STATE__REPLICATING : group_state(span->dispatcher);
}

static void move_tables(Survey *survey, Pb__TableState from, Pb__TableState to, uint64_t count) {
    count = MIN(count, survey->table_counts[from]);
    survey->table_counts[from] -= count;
    survey->table_counts[to] += count;
}

/* A mark's time runs on until the next change comes, so the mark after the last old one holds old rows. */
static uint64_t ts_of_old_rows(const Marks *marks) {
    int64_t old_us = marks_newest(marks)->as_of_us - BEHIND_US;
    for (const GList *mark = marks->trail.tail; mark->prev != NULL; mark = mark->prev) {
        if (((const Pb__Mark *)mark->prev->data)->as_of_us <= old_us)
            return ((const Pb__Mark *)mark->data)->ts;
    }
    return 0;
}

static bool has_work(const Dispatcher *dispatcher) {
    return dispatcher->path.bytes > 0 || dispatcher->open_worker != NULL || dispatcher->copy != NULL ||
           !dispatcher_is_caught_up(dispatcher);
}

static void survey_group(Survey *survey, const Dispatcher *dispatcher, uint64_t old_ts) {
    Position applied = dispatcher_applied(dispatcher);
    move_tables(survey, PB__TABLE_STATE__REPLICATING, group_state(dispatcher),
                dispatcher->spans->len - dispatcher->copying_count);
    survey->behind_count += position_whole_ts(applied) < old_ts;
    if (survey->slowest == NULL || position_before(applied, dispatcher_applied(survey->slowest)))
        survey->slowest = dispatcher;
    if (dispatcher->lock_failures == 0)
        return;
    if (survey->locked_count < LOCKED_NAMES_MAX)
        survey->locked_names[survey->locked_count] = group_name(dispatcher);
    survey->locked_count++;
}

static void survey_groups(Survey *survey, const Feed *feed) {
    survey->table_counts[PB__TABLE_STATE__REPLICATING] = census_count(feed->census);
    move_tables(survey, PB__TABLE_STATE__REPLICATING, PB__TABLE_STATE__PREPARE,
                g_hash_table_size(feed->copying));
    uint64_t old_ts = ts_of_old_rows(&feed->marks);
    GHashTableIter active;
    void *dispatcher = NULL;
    g_hash_table_iter_init(&active, feed->active);
    while (g_hash_table_iter_next(&active, &dispatcher, NULL)) {
        if (dispatcher != feed->ddl && has_work(dispatcher))
            survey_group(survey, dispatcher, old_ts);
    }
}

static void survey_removals(Survey *survey, const Feed *feed, const Barrier *first) {
    g_autoptr(GHashTable) removed = g_hash_table_new(NULL, NULL);
    for (const GList *next = &first->link; next != NULL; next = next->next) {
        const Barrier *barrier = next->data;
        census_find_removed(feed->census, barrier->plan->source, barrier->position.ts, removed);
    }
    GHashTableIter all;
    void *name = NULL;
    g_hash_table_iter_init(&all, removed);
    while (g_hash_table_iter_next(&all, &name, NULL))
        move_tables(survey, insight_table_state(g_hash_table_lookup(feed->spans, name)),
                    PB__TABLE_STATE__REMOVING, 1);
}

Pb__SlowestTable__Wait insight_wait_of(const Dispatcher *dispatcher) {
    Position next = position_next(dispatcher_applied(dispatcher));
    if (dispatcher->lock_failures > 0)
        return PB__SLOWEST_TABLE__WAIT__LOCK;
    if (position_before(copy_gate(dispatcher), next))
        return PB__SLOWEST_TABLE__WAIT__COPY;
    const Pb__SpreadWait *away = spread_wait_of(dispatcher);
    if (away != NULL && !position_before(dispatcher_gate(dispatcher), next))
        return away->wait;
    if (away == NULL && dispatcher->is_writing)
        return PB__SLOWEST_TABLE__WAIT__SINK;
    if (dispatcher->is_ready)
        return PB__SLOWEST_TABLE__WAIT__WORKER;
    if (!position_before(next, dispatcher_barrier_gate(dispatcher)))
        return PB__SLOWEST_TABLE__WAIT__BARRIER;
    if (dispatcher_waits_for_horizon(dispatcher))
        return PB__SLOWEST_TABLE__WAIT__HORIZON;
    return PB__SLOWEST_TABLE__WAIT__ROWS;
}

static Pb__SlowestTable *describe_slowest(const Dispatcher *dispatcher) {
    Pb__SlowestTable slowest = PB__SLOWEST_TABLE__INIT;
    slowest.name = group_name(dispatcher);
    slowest.group_size = dispatcher->spans->len;
    slowest.state = insight_table_state(dispatcher->spans->pdata[0]);
    slowest.wait = insight_wait_of(dispatcher);
    const Pb__SpreadWait *away = spread_wait_of(dispatcher);
    slowest.pending_bytes = away != NULL ? away->pending_bytes : dispatcher->path.bytes;
    return message_copy(&slowest);
}

static char *name_statement(const Pb__Ddl *ddl) {
    if (ddl->kind == PB__DDL__KIND__UNKNOWN || ddl->n_names == 0)
        return g_strdup("a statement that may touch any table");
    const ProtobufCEnumValue *kind =
        protobuf_c_enum_descriptor_get_value(&pb__ddl__kind__descriptor, ddl->kind);
    g_autofree char *words = g_strdelimit(g_strdup(kind == NULL ? "DDL" : kind->name), "_", ' ');
    const Pb__DdlName *first = ddl->names[0];
    g_autofree char *name =
        first->table[0] == '\0' ? quote_name(first->database) : span_name(first->database, first->table);
    return g_strconcat(words, " ", name, NULL);
}

static Pb__FirstBarrier__Stage stage_of(const Barrier *barrier) {
    if (barrier->not_before_ms != 0)
        return PB__FIRST_BARRIER__STAGE__LOCKED;
    return barrier->is_running ? PB__FIRST_BARRIER__STAGE__RUNNING : PB__FIRST_BARRIER__STAGE__WAITING;
}

static Pb__FirstBarrier *describe_barrier(const Feed *feed, const Barrier *first, const Dispatcher *slowest) {
    g_autofree char *statement = name_statement(first->ddl);
    g_autofree char *place = binlog_ts_describe(feed->checkpoint, first->position.ts);
    Pb__FirstBarrier barrier = PB__FIRST_BARRIER__INIT;
    barrier.statement = statement;
    barrier.place = place;
    barrier.stage = stage_of(first);
    barrier.source_time_us = first->ddl->time_us;
    barrier.running_ms = first->is_running ? (uint64_t)(feed_now_ms(feed) - first->started_ms) : 0;
    barrier.holds_checkpoint =
        slowest == NULL || !position_before(position_next(dispatcher_applied(slowest)), first->position);
    barrier.count = g_list_length((GList *)&first->link);
    return message_copy(&barrier);
}

int64_t insight_oldest_row_us(const Dispatcher *dispatcher) {
    if (dispatcher->path.blocks.head == NULL)
        return 0;
    Slice rows = ((const Block *)dispatcher->path.blocks.head->data)->rows;
    Row row;
    return row_next(&rows, &row) ? row.header.commit_time_us : 0;
}

/* The last mark that the sink has passed may be much older, or have no time at all. */
static int64_t oldest_pending_us(const Feed *feed, const Dispatcher *slowest,
                                 const Pb__FirstBarrier *barrier) {
    if (barrier != NULL && barrier->holds_checkpoint)
        return barrier->source_time_us;
    if (slowest == NULL || position_before(dispatcher_received(feed->ddl), dispatcher_applied(slowest)))
        return 0;
    const Pb__SpreadWait *away = spread_wait_of(slowest);
    return away != NULL ? away->oldest_pending_us : insight_oldest_row_us(slowest);
}

uint64_t insight_longest_job_ms(const Pool *pool) {
    int64_t started_us = pool_oldest_job_us(pool);
    return started_us == 0 ? 0 : (uint64_t)(g_get_monotonic_time() - started_us) / 1000;
}

unsigned insight_busy_workers(const Feed *feed) {
    return feed->sink->worker_count - MIN(pool_idle_count(feed->row_pool), feed->sink->worker_count);
}

Pb__Insight *insight_of(const Feed *feed) {
    const Barrier *first = barriers_first(feed->barriers);
    Survey survey = {0};
    survey_groups(&survey, feed);
    if (first != NULL)
        survey_removals(&survey, feed, first);

    Pb__Insight view = PB__INSIGHT__INIT;
    view.resolved_as_of_us = marks_newest(&feed->marks)->as_of_us;
    view.table_counts = survey.table_counts;
    view.n_table_counts = TABLE_STATE_COUNT;
    view.behind_count = survey.behind_count;
    view.locked_count = survey.locked_count;
    view.locked_tables = survey.locked_names;
    view.n_locked_tables = MIN(survey.locked_count, LOCKED_NAMES_MAX);
    view.worker_count = feed->sink->worker_count;
    view.busy_worker_count = insight_busy_workers(feed);
    view.longest_write_ms = insight_longest_job_ms(feed->row_pool);
    spread_add_workers(feed, &view);
    view.sink_silence_ms = insight_longest_job_ms(feed->control_pool);
    view.is_held = feed->hold.id != 0;
    view.has_source_fault = feed->source_fault != NULL;

    Pb__Insight *insight = message_copy(&view);
    insight->slowest = survey.slowest == NULL ? NULL : describe_slowest(survey.slowest);
    insight->barrier = first == NULL ? NULL : describe_barrier(feed, first, survey.slowest);
    insight->redo = redo_view(feed);
    insight->oldest_pending_us =
        MIN(oldest_pending_us(feed, survey.slowest, insight->barrier), insight->resolved_as_of_us);
    return insight;
}

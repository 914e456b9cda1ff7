/* The puller role: reads the source of each stream on a thread of its own and sends the chunks to the store.
 * It keeps nothing: the store says where to begin, when to wait and when to end. */
#include "appliance/puller/ranges.h"
#include "appliance/puller/turns.h"
#include "appliance/runtime/roles.h"
#include "appliance/sources/copy.h"
#include "appliance/sources/replay.h"
#include "appliance/sources/source.h"
#include "proto/backoff.h"

#include <inttypes.h>

enum {
    RECONNECT_WAIT_MAX_MS = 3200,
    LOCATES_PER_SOURCE = 8, /* Many changefeeds that start at once must not use up its connections. */
};

typedef struct Reading Reading;

typedef struct {
    Process *process;
    GMutex lock;
    GCond changed; /* `is_paused`, or a reading's `order`. */
    bool is_paused;
    GHashTable *readings; /* By the Pull's id. */
    Ranges *ranges;
    Turns *locate_turns;
} Puller;

/* Counted references: the loop has one and the thread the other. */
struct Reading {
    Puller *puller;
    uint32_t feed;
    Pb__Pull *pull;
    Pb__Mark *reached;
    unsigned failures; /* In a row. */
    Pb__Pace__Order order;
};

typedef struct {
    Puller *puller;
    Pb__Control *control;
} Question;

static const char *spool_folder(const Puller *puller) {
    return process_settings(puller->process)->data_dir;
}

static LedgerCell *source_reached(const Puller *puller, uint32_t feed) {
    return &process_ledger(puller->process)->feeds[feed].source_reached;
}

/* A source that has never answered is more likely a wrong URI than an outage. */
static void refuse_if_never_reached(const Puller *puller, uint32_t feed, GError *error) {
    if (error_is(error, RF_ERROR_PASSING) && !ledger_get(source_reached(puller, feed)))
        error->code = RF_ERROR_FATAL;
}

static void reading_clear(void *data) {
    Reading *reading = data;
    message_free(reading->pull);
    message_free(reading->reached);
}

static StreamLedger *reading_cells(const Reading *reading) {
    return &process_ledger(reading->puller->process)->streams[reading->pull->place % LEDGER_STREAMS_MAX];
}

static bool is_wanted(const Reading *reading) {
    return reading->order != PB__PACE__ORDER__END;
}

static bool must_wait(const Reading *reading, bool has_rows) {
    return reading->puller->is_paused || (has_rows && reading->order == PB__PACE__ORDER__WAIT);
}

/* Waits at least until `not_before_us`, and while memctl or the store says so. False if the reading has been
 * ended. */
static bool await_turn(Reading *reading, int64_t not_before_us, bool has_rows) {
    Puller *puller = reading->puller;
    g_mutex_lock(&puller->lock);
    while (is_wanted(reading) && g_get_monotonic_time() < not_before_us)
        g_cond_wait_until(&puller->changed, &puller->lock, not_before_us);
    while (is_wanted(reading) && must_wait(reading, has_rows))
        g_cond_wait(&puller->changed, &puller->lock);
    bool goes_on = is_wanted(reading);
    g_mutex_unlock(&puller->lock);
    return goes_on;
}

static void send_append(Reading *reading, Slice chunks, const Pb__Mark *resolved, Pb__Problem *problem) {
    Pb__Append append = PB__APPEND__INIT;
    append.pull = reading->pull->id;
    append.resolved = (Pb__Mark *)resolved;
    append.problem = problem;
    process_send_with_body(reading->puller->process, ROLE_STORE,
                           CONTROL(reading->feed, APPEND, append, &append), chunks);
}

static bool deliver(void *context, Slice chunks, const Pb__Mark *resolved) {
    Reading *reading = context;
    do {
        if (!await_turn(reading, 0, chunks.size > 0))
            return false;
    } while (!process_await_room(reading->puller->process, ROLE_STORE));
    send_append(reading, chunks, resolved, NULL);
    if (resolved != NULL)
        message_replace(&reading->reached, resolved);
    ledger_add(&reading_cells(reading)->sent_bytes, chunks.size);
    ledger_set(source_reached(reading->puller, reading->feed), true);
    reading->failures = 0;
    return true;
}

/* Returns whether to connect again. */
static bool follow_once(Reading *reading) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Pb__Mark) after = message_copy(reading->reached);
    const Pb__Scope *scope = reading->pull->scope;
    g_autoptr(Matcher) tables =
        scope == NULL ? NULL : matcher_new_tables(scope->rules, scope->n_rules, scope->case_sensitive, NULL);
    StreamOutput output = {
        .deliver = deliver, .context = reading, .cells = reading_cells(reading), .tables = tables};
    if (source_is_replay(reading->pull->source_uri))
        replay_follow(process_settings(reading->puller->process), after, &output, &error);
    else
        source_follow(reading->pull->source_uri, after, spool_folder(reading->puller), &output, &error);
    if (!await_turn(reading, 0, false))
        return false;
    refuse_if_never_reached(reading->puller, reading->feed, error);
    Pb__Problem problem = problem_of(error);
    send_append(reading, slice_of(NULL, 0), NULL, &problem);
    if (!error_is(error, RF_ERROR_PASSING))
        return false;
    int64_t wait_ms = MIN(backoff_ms(reading->failures), RECONNECT_WAIT_MAX_MS);
    reading->failures++;
    g_warning("connecting again in %" PRId64 " ms: %s", wait_ms, error->message);
    return await_turn(reading, g_get_monotonic_time() + wait_ms * G_TIME_SPAN_MILLISECOND, false);
}

static void *follow(void *data) {
    while (follow_once(data))
        continue;
    g_atomic_rc_box_release_full(data, reading_clear);
    return NULL;
}

static void set_order(Reading *reading, Pb__Pace__Order order) {
    Puller *puller = reading->puller;
    g_mutex_lock(&puller->lock);
    reading->order = order;
    g_cond_broadcast(&puller->changed);
    g_mutex_unlock(&puller->lock);
}

static void cancel(void *reading) {
    set_order(reading, PB__PACE__ORDER__END);
    g_atomic_rc_box_release_full(reading, reading_clear);
}

static void on_pull(Puller *puller, uint32_t feed, const Pb__Pull *pull) {
    Reading *reading = g_atomic_rc_box_new0(Reading);
    *reading = (Reading){.puller = puller,
                         .feed = feed,
                         .pull = message_copy(pull),
                         .reached = message_copy(pull->after),
                         .order = pull->waits ? PB__PACE__ORDER__WAIT : PB__PACE__ORDER__READ};
    g_hash_table_replace(puller->readings, &reading->pull->id, reading);
    g_thread_unref(g_thread_new("follow", follow, g_atomic_rc_box_acquire(reading)));
}

static void on_pace(Puller *puller, const Pb__Pace *pace) {
    Reading *reading = g_hash_table_lookup(puller->readings, &pace->pull);
    if (pace->order == PB__PACE__ORDER__END)
        g_hash_table_remove(puller->readings, &pace->pull);
    else if (reading != NULL)
        set_order(reading, pace->order);
}

static Pb__Mark *find_start(const Puller *puller, const Pb__Locate *request, Pb__Located *located,
                            GError **error) {
    bool logs_names = false;
    if (!source_logs_names(request->source_uri, &logs_names, error))
        return NULL;
    located->lacks_names = !logs_names;
    if (!request->wants_schema)
        return source_locate(request, spool_folder(puller), &located->end_ts, error);
    Pb__Mark *start = NULL;
    located->schema = source_survey(request, spool_folder(puller), &start, error);
    located->end_ts = start == NULL ? 0 : start->ts;
    return start;
}

static void *locate(void *data) {
    g_autofree Question *question = data;
    g_autoptr(Pb__Control) control = question->control;
    Puller *puller = question->puller;
    g_autoptr(GError) error = NULL;
    Pb__Located located = PB__LOCATED__INIT;
    TurnLine *line = turn_await(puller->locate_turns, control->locate->source_uri);
    g_autoptr(Pb__Mark) start = find_start(puller, control->locate, &located, &error);
    turn_end(line);
    Pb__Problem problem;
    if (start == NULL) {
        refuse_if_never_reached(puller, control->feed, error);
        problem = problem_of(error);
        located.problem = &problem;
    } else {
        ledger_set(source_reached(puller, control->feed), true);
    }
    located.request = control->locate->request;
    located.start = start;
    process_send(puller->process, ROLE_COLLECTOR, CONTROL(control->feed, LOCATED, located, &located));
    message_free(located.schema);
    return NULL;
}

static void *plan_splits(void *data) {
    g_autofree Question *question = data;
    g_autoptr(Pb__Control) control = question->control;
    Puller *puller = question->puller;
    g_autoptr(GError) error = NULL;
    TurnLine *line = turn_await(puller->locate_turns, control->locate->source_uri);
    Pb__Located *plan = source_plan_splits(control->locate, &error);
    turn_end(line);
    Pb__Located located = PB__LOCATED__INIT;
    Pb__Problem problem;
    if (plan == NULL) {
        problem = problem_of(error);
        located.problem = &problem;
    } else {
        located = *plan;
    }
    located.request = control->locate->request;
    process_send(puller->process, ROLE_COLLECTOR, CONTROL(control->feed, LOCATED, located, &located));
    message_free(plan);
    return NULL;
}

static void answer_on_thread(Puller *puller, const Pb__Control *control, GThreadFunc answer) {
    Question question = {puller, message_copy(control)};
    g_thread_unref(g_thread_new("answer", answer, g_memdup2(&question, sizeof question)));
}

static void set_paused(Puller *puller, bool is_paused) {
    g_mutex_lock(&puller->lock);
    puller->is_paused = is_paused;
    g_cond_broadcast(&puller->changed);
    g_mutex_unlock(&puller->lock);
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    (void)body;
    if (control->message_case == PB__CONTROL__MESSAGE_PULL)
        on_pull(role, control->feed, control->pull);
    else if (control->message_case == PB__CONTROL__MESSAGE_PACE)
        on_pace(role, control->pace);
    else if (control->message_case == PB__CONTROL__MESSAGE_LOCATE)
        answer_on_thread(role, control, control->locate->splits_ts != 0 ? plan_splits : locate);
    else if (control->message_case == PB__CONTROL__MESSAGE_COPY_READ)
        ranges_on_read(((Puller *)role)->ranges, control);
    else if (control->message_case == PB__CONTROL__MESSAGE_PRESSURE)
        set_paused(role, control->pressure->high);
}

static void on_link(void *role, Role peer) {
    if (peer == ROLE_STORE)
        g_hash_table_remove_all(((Puller *)role)->readings);
    if (peer == ROLE_COLLECTOR)
        ranges_cancel_all(((Puller *)role)->ranges);
}

static void on_tick(void *role) {
    Process *process = ((Puller *)role)->process;
    ranges_on_tick(((Puller *)role)->ranges);
    ledger_set(&process_ledger(process)->roles[ROLE_PULLER].held_bytes,
               process_backlog_bytes(process, ROLE_STORE));
}

void puller_main(Process *process) {
    static Puller puller; /* Its threads outlive this call. */
    puller.process = process;
    puller.readings = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, cancel);
    puller.locate_turns = turns_new(LOCATES_PER_SOURCE);
    puller.ranges = ranges_new(process);
    process_run(process, &(RoleHandlers){.on_message = on_message, .on_link = on_link, .on_tick = on_tick},
                &puller);
}

#include "sinks/mysql/write_lanes.h"

#include "sinks/mysql/meta_lanes.h"
#include "sinks/mysql/shapes/shapes.h"

enum {
    /* Fewer rows would not pay for the two further commits. */
    LANE_ROWS_MIN = 1000,
    /* After the server has refused a connection, or a lane has met a lock. */
    REFUSED_WAIT_US = 60 * G_USEC_PER_SEC,
    IDLE_LIMIT_US = 10 * G_USEC_PER_SEC,
};

struct LaneSessions {
    GMutex lock;
    GPtrArray *idle;
    unsigned count;
    int64_t may_connect_us;
    int64_t last_used_us;
};

typedef struct {
    Session *session;
    const ProgressMove *move;
    unsigned number;
    Plan *plan;
    GArray *changes;
    GArray *positions;
    GThread *thread;
    GError *error; /* NULL if it has committed. */
} Lane;

LaneSessions *lane_sessions_new(void) {
    LaneSessions *sessions = g_new0(LaneSessions, 1);
    g_mutex_init(&sessions->lock);
    sessions->idle = g_ptr_array_new_with_free_func(session_close);
    return sessions;
}

void lane_sessions_free(LaneSessions *sessions) {
    g_ptr_array_unref(sessions->idle);
    g_mutex_clear(&sessions->lock);
    g_free(sessions);
}

void lane_sessions_close_unused(LaneSessions *sessions) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sessions->lock);
    if (g_get_monotonic_time() - sessions->last_used_us < IDLE_LIMIT_US)
        return;
    sessions->count -= sessions->idle->len;
    g_ptr_array_set_size(sessions->idle, 0);
}

/* Gives an idle session, or NULL and whether one more may be made. */
static Session *take_idle(const MysqlSink *sink, bool *may_connect) {
    LaneSessions *sessions = sink->lane_sessions;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sessions->lock);
    if (sessions->idle->len > 0)
        return g_ptr_array_steal_index(sessions->idle, sessions->idle->len - 1);
    *may_connect =
        sessions->count + 1 < sink->lane_count && g_get_monotonic_time() >= sessions->may_connect_us;
    sessions->count += *may_connect;
    return NULL;
}

/* NULL if there is none to be had, which only means fewer lanes. */
static Session *borrow_session(MysqlSink *sink) {
    bool may_connect = false;
    Session *session = take_idle(sink, &may_connect);
    if (!may_connect)
        return session;
    session = session_open(sink, NULL);
    if (session == NULL) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lane_sessions->lock);
        sink->lane_sessions->count--;
        sink->lane_sessions->may_connect_us = g_get_monotonic_time() + REFUSED_WAIT_US;
    }
    return session;
}

static void give_back(Session *session) {
    LaneSessions *sessions = session->sink->lane_sessions;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sessions->lock);
    g_ptr_array_add(sessions->idle, session);
    sessions->last_used_us = g_get_monotonic_time();
}

static bool commit_lane(Lane *lane, GError **error) {
    Session *session = lane->session;
    Writer writer = {.session = session, .manner = MANNER_FASTEST};
    return shapes_probe(session, error) && batch_add(session->batch, "BEGIN", error) &&
           meta_lanes_queue_claim(session, lane->move, lane->number, lane->positions, error) &&
           write_changes(&writer, (const Change *)(void *)lane->changes->data, lane->changes->len, error) &&
           batch_finish(session->batch, error) && db_runf(session->db, error, "COMMIT");
}

static void *run_lane(void *data) {
    Lane *lane = data;
    g_autoptr(GError) lost = NULL;
    if (lane->changes->len > 0 && !commit_lane(lane, &lane->error) &&
        !session_roll_back(lane->session, &lost)) {
        g_clear_error(&lane->error);
        lane->error = g_steal_pointer(&lost);
        lane->error->code = RF_ERROR_PASSING;
    }
    return NULL;
}

static void lane_clear(void *data) {
    Lane *lane = data;
    if (lane->number > 0)
        give_back(lane->session);
    plan_twin_free(lane->plan);
    g_array_unref(lane->changes);
    g_array_unref(lane->positions);
    g_clear_error(&lane->error);
}

/* The first runs on the caller's own session. */
static GArray *lanes_new(Session *session, const ProgressMove *move, const Plan *plan, unsigned wanted) {
    GArray *lanes = g_array_new(false, false, sizeof(Lane));
    g_array_set_clear_func(lanes, lane_clear);
    while (session != NULL) {
        Lane lane = {.session = session,
                     .move = move,
                     .number = lanes->len,
                     .plan = plan_twin(plan),
                     .changes = g_array_new(false, false, sizeof(Change)),
                     .positions = g_array_new(false, false, sizeof(Position))};
        g_array_append_val(lanes, lane);
        session = lanes->len < wanted ? borrow_session(session->sink) : NULL;
    }
    return lanes;
}

static void deal(GArray *lanes, const uint8_t *lane_of, const Change *changes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Lane *lane = &g_array_index(lanes, Lane, lane_of[i]);
        Change change = {changes[i].row, lane->plan};
        Position position = change_row(&change).header.position;
        g_array_append_val(lane->changes, change);
        g_array_append_val(lane->positions, position);
    }
}

static void run_all(GArray *lanes) {
    for (guint i = 1; i < lanes->len; i++)
        g_array_index(lanes, Lane, i).thread = g_thread_new("lane", run_lane, &g_array_index(lanes, Lane, i));
    run_lane(&g_array_index(lanes, Lane, 0));
    for (guint i = 1; i < lanes->len; i++)
        g_thread_join(g_array_index(lanes, Lane, i).thread);
}

/* After a passing fault it is not known whether that lane committed. */
static bool outcomes_are_known(GArray *lanes, GError **error) {
    for (guint i = 0; i < lanes->len; i++) {
        Lane *lane = &g_array_index(lanes, Lane, i);
        if (error_is(lane->error, RF_ERROR_PASSING)) {
            g_propagate_error(error, g_steal_pointer(&lane->error));
            return false;
        }
    }
    return true;
}

static void note_committed(const GArray *lanes, const uint8_t *lane_of, const Change *changes, size_t count) {
    g_autoptr(GArray) positions = g_array_sized_new(false, false, sizeof(Position), (guint)count);
    guint dealt[LANES_MAX] = {0};
    for (size_t i = 0; i < count; i++) {
        const Lane *lane = &g_array_index(lanes, Lane, lane_of[i]);
        if (lane->error == NULL)
            g_array_append_val(positions, g_array_index(lane->positions, Position, dealt[lane_of[i]]++));
    }
    if (positions->len > 0)
        meta_lanes_note(g_array_index(lanes, Lane, 0).session->sink, changes->plan->table,
                        g_steal_pointer(&positions));
}

/* InnoDB locks the gaps beside a unique value that is taken again, and those may be another lane's. */
static void rest_if_locked(const GArray *lanes, Plan *plan) {
    for (guint i = 0; i < lanes->len; i++) {
        if (error_is(g_array_index(lanes, Lane, i).error, RF_ERROR_LOCKED))
            plan->lanes_due_us = g_get_monotonic_time() + REFUSED_WAIT_US;
    }
}

/* A table that needs a strict mode may hold two values for equal that differ in the rows. A shared one may
 * gain a unique key at any moment, so it must never hold rows as the shard did not. */
static bool table_suits(const Session *session, const Window *window, const Plan *plan) {
    return session->sink->sink.atomicity == ATOMICITY_NONE && window->moves->len == 1 && plan->is_exact &&
           !plan->table->is_shared && g_get_monotonic_time() >= plan->lanes_due_us &&
           !plan->table->overwrites && meta_lanes_applied(session->sink, plan->table) == NULL;
}

/* Returns how many sets of the changes are independent; 0 if they must keep one order. */
static size_t find_independent(Causality *causality, const Change *changes, size_t count) {
    const Plan *plan = changes->plan;
    causality_begin(causality, plan_keys(plan));
    for (size_t i = 0; i < count; i++) {
        Row row = change_row(&changes[i]);
        if (changes[i].plan != plan || !change_can_be_compacted(&changes[i]) ||
            !causality_add(causality, &row))
            return 0;
    }
    return causality_finish(causality);
}

/* Where other tables keep the target busy, lanes would only get in each other's way. */
static unsigned lanes_wanted(Session *session, Window *window, const Change *changes, size_t count) {
    const MysqlSink *sink = session->sink;
    unsigned share = sink->lane_count / MAX(atomic_load(&sink->large_writes), 1);
    if (share < 2 || count < (size_t)2 * LANE_ROWS_MIN || !table_suits(session, window, changes->plan))
        return 1;
    int64_t began_us = g_get_monotonic_time();
    size_t independent = find_independent(session->causality, changes, count);
    window->conflict_us += (uint64_t)(g_get_monotonic_time() - began_us);
    return (unsigned)MIN(share, independent / LANE_ROWS_MIN);
}

bool write_lanes(Session *session, Window *window, const Change *changes, size_t count, GError **error) {
    unsigned wanted = lanes_wanted(session, window, changes, count);
    if (wanted < 2)
        return true;
    ProgressMove *move = &g_array_index(window->moves, ProgressMove, 0);
    g_autoptr(GArray) lanes = lanes_new(session, move, changes->plan, wanted);
    if (lanes->len < 2)
        return true;
    const uint8_t *lane_of = causality_lanes(session->causality, lanes->len);
    deal(lanes, lane_of, changes, count);
    if (!meta_lanes_open(session, window, move, lanes->len, error))
        return false;
    run_all(lanes);
    if (!outcomes_are_known(lanes, error))
        return false;
    note_committed(lanes, lane_of, changes, count);
    rest_if_locked(lanes, changes->plan);
    return true;
}

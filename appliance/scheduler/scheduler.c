#include "appliance/scheduler/scheduler.h"

typedef struct {
    Placement placement; /* First, so that a pointer to it leads back here. */
    bool is_prepared;
    bool is_stopping;
    bool is_starting;
    bool is_due;
    GQueue *queue; /* The one that `link` is in. */
    GList link;
    GList due_link;
} Entry;

typedef struct {
    bool is_alive;
    bool is_draining;
    size_t load;
    /* Those that have their home here, and are not on their way. */
    GQueue movable;
    GQueue pinned;
    GQueue resting;
} Node;

struct Scheduler {
    unsigned moves_max;
    GPtrArray *nodes;
    GQueue on_their_way;
    GQueue due; /* Those that may need a command. */
    bool may_be_uneven;
};

Scheduler *scheduler_new(unsigned moves_max) {
    Scheduler *scheduler = g_new(Scheduler, 1);
    *scheduler = (Scheduler){.moves_max = moves_max, .nodes = g_ptr_array_new_with_free_func(g_free)};
    return scheduler;
}

static Node *node_at(const Scheduler *scheduler, NodeId id) {
    return scheduler->nodes->pdata[id];
}

static void free_entries(GQueue *queue) {
    for (GList *link = NULL; (link = g_queue_pop_head_link(queue)) != NULL;)
        g_free(link->data);
}

void scheduler_free(Scheduler *scheduler) {
    for (NodeId id = 0; id < scheduler->nodes->len; id++) {
        free_entries(&node_at(scheduler, id)->movable);
        free_entries(&node_at(scheduler, id)->pinned);
        free_entries(&node_at(scheduler, id)->resting);
    }
    free_entries(&scheduler->on_their_way);
    g_ptr_array_unref(scheduler->nodes);
    g_free(scheduler);
}

static void make_node(Scheduler *scheduler, NodeId id) {
    while (scheduler->nodes->len <= id)
        g_ptr_array_add(scheduler->nodes, g_new0(Node, 1));
}

static bool takes_spans(const Scheduler *scheduler, NodeId id) {
    return id < scheduler->nodes->len && node_at(scheduler, id)->is_alive &&
           !node_at(scheduler, id)->is_draining;
}

size_t scheduler_node_load(const Scheduler *scheduler, NodeId node) {
    return node < scheduler->nodes->len ? node_at(scheduler, node)->load : 0;
}

static NodeId lightest_node(const Scheduler *scheduler) {
    NodeId lightest = NODE_NONE;
    size_t least_load = SIZE_MAX;
    for (NodeId id = 0; id < scheduler->nodes->len; id++) {
        if (takes_spans(scheduler, id) && node_at(scheduler, id)->load < least_load) {
            lightest = id;
            least_load = node_at(scheduler, id)->load;
        }
    }
    return lightest;
}

static Pb__TableState state_of(const Entry *entry) {
    if (entry->is_starting || entry->is_prepared)
        return PB__TABLE_STATE__COMMIT;
    if (entry->placement.next != NODE_NONE)
        return PB__TABLE_STATE__PREPARE;
    if (entry->is_stopping)
        return PB__TABLE_STATE__REMOVING;
    return entry->placement.writer == NODE_NONE ? PB__TABLE_STATE__ABSENT : PB__TABLE_STATE__REPLICATING;
}

static GQueue *queue_for(Scheduler *scheduler, const Placement *placement) {
    if (placement->home == NODE_NONE)
        return &scheduler->on_their_way;
    Node *home = node_at(scheduler, placement->home);
    if (placement->is_resting)
        return placement->state == PB__TABLE_STATE__ABSENT ? &home->resting : &scheduler->on_their_way;
    if (placement->state != PB__TABLE_STATE__REPLICATING || placement->writer != placement->home)
        return &scheduler->on_their_way;
    return placement->is_pinned ? &home->pinned : &home->movable;
}

/* After any change to it. */
static void refile(Scheduler *scheduler, Entry *entry) {
    entry->placement.state = state_of(entry);
    if (!entry->is_due)
        g_queue_push_tail_link(&scheduler->due, &entry->due_link);
    entry->is_due = true;
    GQueue *queue = queue_for(scheduler, &entry->placement);
    if (queue == entry->queue)
        return;
    if (entry->queue != NULL)
        g_queue_unlink(entry->queue, &entry->link);
    g_queue_push_tail_link(queue, &entry->link);
    entry->queue = queue;
    scheduler->may_be_uneven = true;
}

static void set_home(Scheduler *scheduler, Entry *entry, NodeId home) {
    Placement *placement = &entry->placement;
    if (placement->home != NODE_NONE)
        node_at(scheduler, placement->home)->load--;
    if (home != NODE_NONE)
        node_at(scheduler, home)->load++;
    placement->home = home;
    placement->is_pinned = false;
    scheduler->may_be_uneven = true;
}

/* They get their new homes when their turns come. */
static void evict_all(Scheduler *scheduler, GQueue *queue) {
    for (Entry *entry = NULL; (entry = g_queue_peek_head(queue)) != NULL;) {
        set_home(scheduler, entry, NODE_NONE);
        refile(scheduler, entry);
    }
}

/* Calls `visit`, which may refile the entry, for each that is on its way. */
static void visit_travellers(Scheduler *scheduler, void (*visit)(Scheduler *, Entry *, NodeId), NodeId node) {
    for (GList *link = scheduler->on_their_way.head, *next = NULL; link != NULL; link = next) {
        next = link->next;
        visit(scheduler, link->data, node);
    }
}

/* One that has found no home yet tries again too. */
static void turn_away_if_unwelcome(Scheduler *scheduler, Entry *entry, NodeId node) {
    if (entry->placement.home == node && !takes_spans(scheduler, node))
        set_home(scheduler, entry, NODE_NONE);
    if (entry->placement.home == NODE_NONE)
        refile(scheduler, entry);
}

void scheduler_set_node(Scheduler *scheduler, NodeId node, bool is_draining) {
    make_node(scheduler, node);
    node_at(scheduler, node)->is_alive = true;
    node_at(scheduler, node)->is_draining = is_draining;
    scheduler->may_be_uneven = true;
    if (is_draining)
        evict_all(scheduler, &node_at(scheduler, node)->resting);
    visit_travellers(scheduler, turn_away_if_unwelcome, node);
}

static void strike_node(Scheduler *scheduler, Entry *entry, NodeId node) {
    Placement *placement = &entry->placement;
    if (placement->writer == node) {
        placement->writer = NODE_NONE;
        entry->is_starting = false;
        entry->is_stopping = false;
    }
    if (placement->next == node) {
        placement->next = NODE_NONE;
        entry->is_prepared = false;
    }
    if (placement->home == node)
        set_home(scheduler, entry, NODE_NONE);
    refile(scheduler, entry);
}

void scheduler_lose_node(Scheduler *scheduler, NodeId node) {
    make_node(scheduler, node);
    Node *lost = node_at(scheduler, node);
    lost->is_alive = false;
    evict_all(scheduler, &lost->movable);
    evict_all(scheduler, &lost->pinned);
    evict_all(scheduler, &lost->resting);
    visit_travellers(scheduler, strike_node, node);
}

Placement *scheduler_add(Scheduler *scheduler, void *owner, NodeId writer) {
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.placement = {.owner = owner, .writer = writer, .next = NODE_NONE, .home = NODE_NONE},
                     .link.data = entry,
                     .due_link.data = entry};
    if (writer != NODE_NONE)
        make_node(scheduler, writer);
    set_home(scheduler, entry, writer);
    refile(scheduler, entry);
    return &entry->placement;
}

void scheduler_forget(Scheduler *scheduler, Placement *placement) {
    Entry *entry = (Entry *)placement;
    set_home(scheduler, entry, NODE_NONE);
    g_queue_unlink(entry->queue, &entry->link);
    if (entry->is_due)
        g_queue_unlink(&scheduler->due, &entry->due_link);
    g_free(entry);
}

bool scheduler_move(Scheduler *scheduler, Placement *placement, NodeId node) {
    if (!takes_spans(scheduler, node))
        return false;
    set_home(scheduler, (Entry *)placement, node);
    placement->is_pinned = true;
    refile(scheduler, (Entry *)placement);
    return true;
}

void scheduler_recall(Scheduler *scheduler, Placement *placement) {
    placement->is_resting = true;
    if (!takes_spans(scheduler, placement->home))
        set_home(scheduler, (Entry *)placement, NODE_NONE);
    refile(scheduler, (Entry *)placement);
}

void scheduler_resume(Scheduler *scheduler, Placement *placement) {
    placement->is_resting = false;
    refile(scheduler, (Entry *)placement);
}

void scheduler_on_prepared(Scheduler *scheduler, Placement *placement, NodeId node) {
    if (placement->next != node)
        return;
    ((Entry *)placement)->is_prepared = true;
    refile(scheduler, (Entry *)placement);
}

void scheduler_on_stopped(Scheduler *scheduler, Placement *placement, NodeId node) {
    Entry *entry = (Entry *)placement;
    if (!entry->is_stopping || placement->writer != node)
        return;
    entry->is_stopping = false;
    placement->writer = NODE_NONE;
    refile(scheduler, entry);
}

void scheduler_on_started(Scheduler *scheduler, Placement *placement, NodeId node) {
    if (placement->writer != node)
        return;
    ((Entry *)placement)->is_starting = false;
    refile(scheduler, (Entry *)placement);
}

static SchedulerCommand cancel(Entry *entry) {
    SchedulerCommand command = {COMMAND_CANCEL, &entry->placement, entry->placement.next};
    entry->placement.next = NODE_NONE;
    entry->is_prepared = false;
    return command;
}

static SchedulerCommand prepare(Entry *entry) {
    entry->placement.next = entry->placement.home;
    return (SchedulerCommand){COMMAND_PREPARE, &entry->placement, entry->placement.next};
}

static SchedulerCommand stop(Entry *entry) {
    entry->is_stopping = true;
    return (SchedulerCommand){COMMAND_STOP, &entry->placement, entry->placement.writer};
}

static SchedulerCommand start(Entry *entry) {
    entry->placement.writer = entry->placement.next;
    entry->placement.next = NODE_NONE;
    entry->is_prepared = false;
    entry->is_starting = true;
    return (SchedulerCommand){COMMAND_START, &entry->placement, entry->placement.writer};
}

/* The next step towards its home. The command has no placement if there is none to take now. */
static SchedulerCommand step(Entry *entry) {
    const SchedulerCommand none = {0};
    const Placement *placement = &entry->placement;
    NodeId goal = placement->is_resting ? NODE_NONE : placement->home;
    if (placement->next != NODE_NONE && placement->next != goal)
        return cancel(entry);
    if (entry->is_starting || entry->is_stopping || placement->writer == goal)
        return none;
    if (placement->is_resting)
        return stop(entry);
    if (goal == NODE_NONE)
        return none;
    if (placement->next == NODE_NONE)
        return prepare(entry);
    if (!entry->is_prepared)
        return none;
    return placement->writer == NODE_NONE ? start(entry) : stop(entry);
}

/* Staying with its writer spares it a move. */
static void find_home(Scheduler *scheduler, Entry *entry) {
    NodeId writer = entry->placement.writer;
    bool may_stay = takes_spans(scheduler, writer) && !entry->is_stopping;
    NodeId home = may_stay ? writer : lightest_node(scheduler);
    if (home == NODE_NONE)
        return;
    set_home(scheduler, entry, home);
    refile(scheduler, entry);
}

/* A span of a node that drains, or else of the heaviest, if that has two more than `least_load`. */
static Entry *entry_to_move(const Scheduler *scheduler, size_t least_load) {
    Entry *choice = NULL;
    size_t most_load = least_load + 1;
    for (NodeId id = 0; id < scheduler->nodes->len; id++) {
        Node *node = node_at(scheduler, id);
        GQueue *spans = node->is_draining && node->pinned.length > 0 ? &node->pinned : &node->movable;
        if (spans->length > 0 && node->is_draining)
            return g_queue_peek_head(spans);
        if (spans->length > 0 && node->load > most_load) {
            choice = g_queue_peek_head(spans);
            most_load = node->load;
        }
    }
    return choice;
}

/* Returns whether it has begun a move. */
static bool balance(Scheduler *scheduler) {
    if (!scheduler->may_be_uneven || scheduler->on_their_way.length >= scheduler->moves_max)
        return false;
    scheduler->may_be_uneven = false;
    NodeId lightest = lightest_node(scheduler);
    Entry *entry =
        lightest == NODE_NONE ? NULL : entry_to_move(scheduler, node_at(scheduler, lightest)->load);
    if (entry == NULL)
        return false;
    set_home(scheduler, entry, lightest);
    refile(scheduler, entry);
    return true;
}

bool scheduler_next_command(Scheduler *scheduler, SchedulerCommand *command) {
    while (scheduler->due.length > 0 || balance(scheduler)) {
        Entry *entry = g_queue_peek_head(&scheduler->due);
        if (entry->placement.home == NODE_NONE)
            find_home(scheduler, entry);
        *command = step(entry);
        if (command->placement != NULL) {
            refile(scheduler, entry);
            return true;
        }
        g_queue_unlink(&scheduler->due, &entry->due_link);
        entry->is_due = false;
    }
    return false;
}

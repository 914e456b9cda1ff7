#include "appliance/collector/barriers.h"

#include "proto/span.h"

/* Barriers stand in lines, in the order of their positions, so that none ever has to look at all others. */
typedef enum {
    LINE_TABLE,    /* Those that name a table. */
    LINE_REACH,    /* All that touch anything in a database. */
    LINE_WIDE,     /* Of those, the ones whose scope is not SCOPE_TABLES. */
    LINE_DATABASE, /* Of those, the ones of SCOPE_DATABASE. */
    LINE_SCOPE,    /* By the two names below. */
    LINE_KINDS,
} LineKind;

#define HOLD_DDL "ddl"
#define HOLD_ROWS "rows"

typedef struct {
    LineKind kind;
    char *name;
    GList *link;
} Place;

struct Barriers {
    GQueue all;
    GHashTable *lines[LINE_KINDS]; /* A GQueue for each name. */
    GSequence *awake;
};

Barriers *barriers_new(void) {
    Barriers *barriers = g_new0(Barriers, 1);
    for (LineKind kind = 0; kind < LINE_KINDS; kind++)
        barriers->lines[kind] =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    barriers->awake = g_sequence_new(NULL);
    return barriers;
}

void barriers_free(Barriers *barriers) {
    while (barriers_first(barriers) != NULL)
        barriers_remove(barriers, barriers_first(barriers));
    for (LineKind kind = 0; kind < LINE_KINDS; kind++)
        g_hash_table_unref(barriers->lines[kind]);
    g_sequence_free(barriers->awake);
    g_free(barriers);
}

Barrier *barriers_first(const Barriers *barriers) {
    return barriers->all.head == NULL ? NULL : barriers->all.head->data;
}

Barrier *barriers_first_awake(const Barriers *barriers) {
    GSequenceIter *first = g_sequence_get_begin_iter(barriers->awake);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

void barrier_sleep(Barrier *barrier, GQueue *sleepers) {
    g_clear_pointer(&barrier->awake, g_sequence_remove);
    if (barrier->sleeps_in != NULL)
        g_queue_unlink(barrier->sleeps_in, &barrier->sleep_link);
    barrier->sleeps_in = sleepers;
    if (sleepers != NULL)
        g_queue_push_tail_link(sleepers, &barrier->sleep_link);
}

static int compare_positions(const void *left, const void *right, void *unused) {
    (void)unused;
    Position a = ((const Barrier *)left)->position;
    Position b = ((const Barrier *)right)->position;
    return position_before(b, a) - position_before(a, b);
}

static void wake(Barriers *barriers, Barrier *barrier) {
    barrier_sleep(barrier, NULL);
    barrier->awake = g_sequence_insert_sorted(barriers->awake, barrier, compare_positions, NULL);
}

void barriers_wake(Barriers *barriers, GQueue *sleepers) {
    while (sleepers->head != NULL)
        wake(barriers, sleepers->head->data);
}

static BarrierScope scope_of(const Pb__Ddl *ddl) {
    if (ddl->kind == PB__DDL__KIND__UNKNOWN || ddl->n_names == 0)
        return SCOPE_EVERYTHING;
    if (ddl->kind <= PB__DDL__KIND__DROP_DATABASE)
        return SCOPE_DATABASE;
    if (ddl->kind == PB__DDL__KIND__ROUTINE)
        return SCOPE_ROUTINE;
    return ddl->kind <= PB__DDL__KIND__RENAME_TABLE ? SCOPE_TABLES : SCOPE_ALL_DDL;
}

static GQueue *line_of(const Barriers *barriers, LineKind kind, const char *name) {
    return g_hash_table_lookup(barriers->lines[kind], name);
}

static Barrier *head_of(const Barriers *barriers, LineKind kind, const char *name) {
    GQueue *line = line_of(barriers, kind, name);
    return line == NULL ? NULL : g_queue_peek_head(line);
}

/* Returns false if it stands there already. */
static bool line_up(Barriers *barriers, Barrier *barrier, LineKind kind, const char *name) {
    GQueue *line = line_of(barriers, kind, name);
    if (line == NULL) {
        line = g_queue_new();
        g_hash_table_insert(barriers->lines[kind], g_strdup(name), line);
    }
    if (g_queue_peek_tail(line) == barrier)
        return false;
    g_queue_push_tail(line, barrier);
    Place place = {kind, g_strdup(name), line->tail};
    g_array_append_val(barrier->places, place);
    return true;
}

static void join_lines(Barriers *barriers, Barrier *barrier) {
    g_queue_push_tail_link(&barriers->all, &barrier->link);
    line_up(barriers, barrier, LINE_REACH, barrier->database);
    if (barrier->scope != SCOPE_TABLES)
        line_up(barriers, barrier, LINE_WIDE, barrier->database);
    if (barrier->scope == SCOPE_DATABASE)
        line_up(barriers, barrier, LINE_DATABASE, barrier->database);
    if (barrier->scope >= SCOPE_ALL_DDL)
        line_up(barriers, barrier, LINE_SCOPE, HOLD_DDL);
    if (barrier->scope == SCOPE_EVERYTHING)
        line_up(barriers, barrier, LINE_SCOPE, HOLD_ROWS);
    for (size_t i = 0; barrier->scope == SCOPE_TABLES && i < barrier->ddl->n_names; i++) {
        const Pb__DdlName *name = barrier->ddl->names[i];
        g_autofree char *span = span_name(name->database, name->table);
        g_autofree char *table = span_fold(span);
        g_autofree char *database = span_database_prefix(table);
        line_up(barriers, barrier, LINE_REACH, database);
        if (line_up(barriers, barrier, LINE_TABLE, table))
            g_ptr_array_add(barrier->tables, g_steal_pointer(&table));
    }
}

/* The newest that a barrier which is about to be added must wait for, whichever tables it names. */
static Barrier *last_wide(const Barriers *barriers, const char *database) {
    GQueue *all_ddl = line_of(barriers, LINE_SCOPE, HOLD_DDL);
    GQueue *whole = line_of(barriers, LINE_DATABASE, database);
    Barrier *last = all_ddl == NULL ? NULL : g_queue_peek_tail(all_ddl);
    Barrier *other = whole == NULL ? NULL : g_queue_peek_tail(whole);
    return last == NULL || (other != NULL && position_before(last->position, other->position)) ? other : last;
}

static Barrier *add(Barriers *barriers, Position position, Pb__Ddl *ddl, BarrierScope scope) {
    Barrier *barrier = g_new(Barrier, 1);
    *barrier = (Barrier){.position = position,
                         .ddl = ddl,
                         .scope = scope,
                         .tables = g_ptr_array_new_with_free_func(g_free),
                         .link.data = barrier,
                         .places = g_array_new(false, false, sizeof(Place)),
                         .sleep_link.data = barrier};
    g_autofree char *database = quote_name(ddl->n_names == 0 ? "" : ddl->names[0]->database);
    g_autofree char *prefix = g_strconcat(database, ".", NULL);
    barrier->database = span_fold(prefix);
    Barrier *earlier = last_wide(barriers, barrier->database);
    join_lines(barriers, barrier);
    if (earlier != NULL)
        barrier_sleep(barrier, &earlier->followers);
    else
        wake(barriers, barrier);
    return barrier;
}

Barrier *barriers_add(Barriers *barriers, Position position, Pb__Ddl *ddl) {
    return add(barriers, position, ddl, scope_of(ddl));
}

Barrier *barriers_add_widened(Barriers *barriers, Position position, Pb__Ddl *ddl, BarrierScope scope) {
    return add(barriers, position, ddl, MAX(scope_of(ddl), scope));
}

void barriers_remove(Barriers *barriers, Barrier *barrier) {
    barrier_sleep(barrier, NULL);
    barriers_wake(barriers, &barrier->followers);
    g_queue_unlink(&barriers->all, &barrier->link);
    for (guint i = 0; i < barrier->places->len; i++) {
        Place *place = &g_array_index(barrier->places, Place, i);
        GQueue *line = line_of(barriers, place->kind, place->name);
        g_queue_delete_link(line, place->link);
        if (g_queue_is_empty(line))
            g_hash_table_remove(barriers->lines[place->kind], place->name);
        g_free(place->name);
    }
    g_array_unref(barrier->places);
    g_ptr_array_unref(barrier->tables);
    g_free(barrier->database);
    message_free(barrier->ddl);
    ddl_plan_free(barrier->plan);
    g_free(barrier);
}

static Barrier *earlier_of(Barrier *left, Barrier *right) {
    return left == NULL || (right != NULL && position_before(right->position, left->position)) ? right : left;
}

static Barrier *first_holding(const Barriers *barriers, const char *table) {
    Barrier *first =
        earlier_of(head_of(barriers, LINE_TABLE, table), head_of(barriers, LINE_SCOPE, HOLD_ROWS));
    if (g_hash_table_size(barriers->lines[LINE_DATABASE]) == 0)
        return first;
    g_autofree char *database = span_database_prefix(table);
    return earlier_of(first, head_of(barriers, LINE_DATABASE, database));
}

Position barriers_gate(const Barriers *barriers, const char *table) {
    const Barrier *first = first_holding(barriers, table);
    return first == NULL ? POSITION_MAX : first->position;
}

/* Constraints' names are unique in a database, so a DDL that takes one waits for any that may free it. */
static bool must_be_first(const Barrier *barrier, const Place *place) {
    if (place->kind == LINE_REACH)
        return (barrier->scope == SCOPE_DATABASE || barrier->ddl->names_constraint) &&
               g_str_equal(place->name, barrier->database);
    return place->kind == LINE_TABLE || (place->kind == LINE_WIDE && barrier->scope == SCOPE_ROUTINE);
}

/* Its neighbour in a line rather than the line's head, so that one removal does not wake the whole line. */
Barrier *barriers_blocker(const Barriers *barriers, const Barrier *barrier, const GPtrArray *tables) {
    if (barrier->scope >= SCOPE_ALL_DDL)
        return barrier->link.prev == NULL ? NULL : barrier->link.prev->data;
    for (guint i = 0; i < barrier->places->len; i++) {
        const Place *place = &g_array_index(barrier->places, Place, i);
        if (place->link->prev != NULL && must_be_first(barrier, place))
            return place->link->prev->data;
    }
    Barrier *first = head_of(barriers, LINE_SCOPE, HOLD_DDL);
    for (guint i = 0; i < tables->len; i++)
        first = earlier_of(first, first_holding(barriers, tables->pdata[i]));
    return first != NULL && position_before(first->position, barrier->position) ? first : NULL;
}

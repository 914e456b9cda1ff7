/* The DDL that has come and has not run, and what must wait for what. Pure. A DDL holds up only the tables
 * that it names, so others, and their DDL, pass it. Tables are known by their folded name (span_fold) in the
 * sink. A barrier that cannot run sleeps with whatever it waits for, so only those that may have a chance are
 * looked at. */
#pragma once

#include "appliance/rules/ddl_plan.h"

typedef enum {
    SCOPE_TABLES,
    SCOPE_DATABASE,   /* Every table in one database. */
    SCOPE_ROUTINE,    /* Needs no table to be created, but views may need it. */
    SCOPE_ALL_DDL,    /* A view, which may lean on any table through other views, but not on its rows. */
    SCOPE_EVERYTHING, /* A statement that the scanner could not place. */
} BarrierScope;

typedef struct {
    Position position;
    Pb__Ddl *ddl;
    BarrierScope scope;
    GPtrArray *tables; /* Those that it names. */
    char *database;    /* Of its first name, as a prefix of tables' names: "`shop`." */
    /* The owner's */
    DdlPlan *plan;        /* Freed with the barrier. */
    bool is_planned;      /* It comes from a survey of the schema, not from the stream. */
    bool is_done;         /* The sink has run it, but its shards may not have passed it. */
    bool has_lost_shards; /* They have it in their own queues. */
    bool is_claimed;      /* The names that it brings in are known not to be another source's. */
    uint64_t charge;
    bool is_running;
    int64_t started_ms;
    int64_t not_before_ms;
    GList link;
    GQueue followers; /* Those that sleep until it is removed. */
    /* This module's */
    GArray *places;
    GSequenceIter *awake;
    GQueue *sleeps_in;
    GList sleep_link;
} Barrier;

typedef struct Barriers Barriers;

Barriers *barriers_new(void);
void barriers_free(Barriers *barriers);

/* In the order of their positions. Takes over `ddl`. */
Barrier *barriers_add(Barriers *barriers, Position position, Pb__Ddl *ddl);
/* Of at least this scope, whatever it names. */
Barrier *barriers_add_widened(Barriers *barriers, Position position, Pb__Ddl *ddl, BarrierScope scope);
void barriers_remove(Barriers *barriers, Barrier *barrier);
/* The oldest, whose `link` leads to the rest; NULL if there is none. */
Barrier *barriers_first(const Barriers *barriers);

/* The first barrier that the table's rows must wait for, or POSITION_MAX. */
Position barriers_gate(const Barriers *barriers, const char *table);
/* An earlier DDL that must run first, or NULL. `tables` are all that it touches, through foreign keys too. */
Barrier *barriers_blocker(const Barriers *barriers, const Barrier *barrier, const GPtrArray *tables);

/* The oldest that does not sleep, or NULL. */
Barrier *barriers_first_awake(const Barriers *barriers);
/* With NULL for `sleepers`, nothing wakes it. */
void barrier_sleep(Barrier *barrier, GQueue *sleepers);
void barriers_wake(Barriers *barriers, GQueue *sleepers);

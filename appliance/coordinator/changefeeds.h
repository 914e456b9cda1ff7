/* The changefeeds that the coordinator knows, and what it tells the other roles about them. Only for the
 * loop's thread. */
#pragma once

#include "appliance/coordinator/record_parts.h"
#include "appliance/runtime/process.h"

/* The values are those of TiCDC's status metric. */
typedef enum {
    CHANGEFEED_NORMAL = 0, /* Also while it starts. */
    CHANGEFEED_FAILED = 2,
    CHANGEFEED_STOPPED = 3,
    CHANGEFEED_FINISHED = 4,
    CHANGEFEED_REMOVED = 5,
    CHANGEFEED_WARNING = 6,
} ChangefeedState;

/* A changefeed, or a leg of one. Read-only for others, and valid until the loop's next turn. */
typedef struct Changefeed Changefeed;

struct Changefeed {
    uint32_t index; /* Its place in the ledger, or that of its first leg. */
    ChangefeedState state;
    Pb__Changefeed *definition; /* As the collector has it, with defaults filled in. */
    Pb__Status *status;         /* The latest report, or the last that was saved. Never NULL. */
    Pb__Record *record;
    bool has_stopped;   /* The collector says that it writes nothing, under this revision. */
    uint64_t changes;   /* Rows and DDL, as of the latest report. */
    int64_t changed_us; /* When that count last moved. */
    GPtrArray *legs;    /* NULL unless it has `sources`. Its state and status then sum up theirs. */
    Changefeed *whole;  /* That it is a leg of, or else itself. */
    /* Only in a cluster. The first three are not set in a leg. */
    Pb__Duty *duty;           /* This appliance's; NULL until it is known. */
    bool keeps_rows;          /* Its store is to keep what it has for the changefeed. */
    char *maintainer_address; /* NULL while it has none. */
    uint64_t deputed_tables;  /* Those that this appliance applies as a deputy. */
};

/* The parts are those that have a place in the ledger: the legs, or else the changefeed itself. */
static inline size_t changefeed_part_count(const Changefeed *changefeed) {
    return changefeed->legs == NULL ? 1 : changefeed->legs->len;
}

static inline const Changefeed *changefeed_part(const Changefeed *changefeed, size_t number) {
    return changefeed->legs == NULL ? changefeed : changefeed->legs->pdata[number];
}

typedef struct Changefeeds Changefeeds;

Changefeeds *changefeeds_new(Process *process);

/* In the order of their ids. One that is being removed is not among them. */
size_t changefeeds_count(const Changefeeds *changefeeds);
const Changefeed *changefeeds_at(const Changefeeds *changefeeds, size_t number);
/* NULL if there is none. */
const Changefeed *changefeeds_find(const Changefeeds *changefeeds, const char *id);
/* The same, and it also finds a leg by the leg's id. */
const Changefeed *changefeeds_find_any(const Changefeeds *changefeeds, const char *id);
/* A part, by its place in the ledger, even while it is being removed. NULL for an unused place. */
const Changefeed *changefeeds_in_place(const Changefeeds *changefeeds, uint32_t index);

const char *changefeed_state_name(ChangefeedState state);
/* Whether it is meant to run: neither stopped, failed nor finished. */
bool changefeed_is_running(const Changefeed *changefeed);
/* Whether this appliance's collector is the one that reports on it. */
bool changefeed_is_maintained_here(const Changefeed *changefeed);
/* Whether a part runs, and spreads its tables if it is in a cluster. */
bool changefeed_wants_deputies(const Changefeed *part);
/* 0 while it is not known. */
uint64_t changefeed_checkpoint_ts(const Changefeed *changefeed);
/* A new record that takes in the latest report. */
Pb__Record *changefeed_current_record(const Changefeed *changefeed);

/* Adds the record's parts at their places or replaces those there, and tells nobody yet. */
void changefeeds_put(Changefeeds *changefeeds, const Pb__Record *record);
/* The same for one that another appliance maintains, whose saved status is the latest that is known. */
void changefeeds_put_saved(Changefeeds *changefeeds, const Pb__Record *record);
/* Tells nobody yet. Returns whether there is anything to tell. `duty` may be NULL only while it was so far.
 */
bool changefeeds_set_duty(Changefeeds *changefeeds, const Changefeed *changefeed, const Pb__Duty *duty,
                          bool keeps_rows);
/* Takes NULL. */
void changefeeds_set_maintainer(Changefeeds *changefeeds, const Changefeed *changefeed, const char *address);
/* Frees the record's places, and tells nobody yet. */
void changefeeds_drop(Changefeeds *changefeeds, const Pb__Record *record);
/* Frees the places that an earlier coordinator has left taken in the ledger. */
void changefeeds_sweep(Changefeeds *changefeeds);
/* Tells the store and the collector about a change to that record. */
void changefeeds_announce(Changefeeds *changefeeds, const Pb__Record *record);

/* Tells them which changefeeds there are. */
void changefeeds_send_rosters(const Changefeeds *changefeeds);
/* Tells the collector about a change to that record, which the rosters must have. */
void changefeeds_send_orders(const Changefeeds *changefeeds, const Pb__Record *record);

/* False if the report is about an earlier order, about none, or not the maintainer's. */
bool changefeeds_on_status(Changefeeds *changefeeds, uint32_t index, const Pb__Status *status);
/* The collector's process is gone, so it writes nothing, and its successor will get the latest orders. */
void changefeeds_on_no_collector(Changefeeds *changefeeds);
void changefeeds_on_link(Changefeeds *changefeeds, Role peer);

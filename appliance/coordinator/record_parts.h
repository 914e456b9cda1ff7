/* A record's parts are those that have a place in the ledger: its legs, or else the record itself. */
#pragma once

#include "appliance/changefeed/legs.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Record, message_free)

static inline size_t record_part_count(const Pb__Record *record) {
    return MAX(record->n_legs, 1);
}

static inline Pb__Record *record_part(const Pb__Record *record, size_t number) {
    return record->n_legs == 0 ? (Pb__Record *)record : record->legs[number];
}

/* A new one that runs, has no legs yet and has reported nothing. */
Pb__Record *record_new(const Pb__Changefeed *definition, uint32_t place);
/* NULL if it has none for that source. */
Pb__Record *record_find_leg(const Pb__Record *record, const char *source_id);
/* Makes the legs follow the definition's sources. One that stays keeps its place, state, start and decisions.
 * A new one has no place yet. Those whose source is gone move to `removed`, which may be NULL if none is. */
void record_derive_legs(Pb__Record *record, GPtrArray *removed);
/* Gives a part a new revision, which makes the collector act on it. */
void record_renew(Pb__Record *part);
/* Whether a stored record has all that the coordinator leans on. */
bool record_is_sound(const Pb__Record *record);

#include "appliance/coordinator/record_parts.h"

#include "shm/ledger.h"

Pb__Record *record_new(const Pb__Changefeed *definition, uint32_t place) {
    Pb__Status status = PB__STATUS__INIT;
    Pb__Record record = PB__RECORD__INIT;
    record.definition = (Pb__Changefeed *)definition;
    record.status = &status;
    record.place = place;
    record.created_at_us = g_get_real_time();
    return message_copy(&record);
}

Pb__Record *record_find_leg(const Pb__Record *record, const char *source_id) {
    for (size_t i = 0; i < record->n_legs; i++) {
        if (g_str_equal(record->legs[i]->definition->leg->source_id, source_id))
            return record->legs[i];
    }
    return NULL;
}

static Pb__Record *with_definition(const Pb__Record *leg, const Pb__Changefeed *derived) {
    const Pb__Changefeed *earlier = leg->definition;
    Pb__Changefeed definition = *derived;
    definition.mode = earlier->mode;
    definition.start_at = earlier->start_at;
    definition.ddl_overrides = earlier->ddl_overrides;
    definition.n_ddl_overrides = earlier->n_ddl_overrides;
    definition.revision = earlier->revision;
    Pb__Record record = *leg;
    record.definition = &definition;
    return message_copy(&record);
}

void record_derive_legs(Pb__Record *record, GPtrArray *removed) {
    const Pb__Changefeed *whole = record->definition;
    Pb__Record **legs = g_new(Pb__Record *, whole->n_sources);
    for (size_t i = 0; i < whole->n_sources; i++) {
        g_autoptr(Pb__Changefeed) derived = leg_definition(whole, i);
        const Pb__Record *earlier = record_find_leg(record, whole->sources[i]->id);
        legs[i] = earlier == NULL ? record_new(derived, LEDGER_FEEDS_MAX) : with_definition(earlier, derived);
    }
    for (size_t i = 0; i < record->n_legs; i++) {
        Pb__Record *leg = record->legs[i];
        if (legs_find_source(whole, leg->definition->leg->source_id) == NULL)
            g_ptr_array_add(removed, leg);
        else
            message_free(leg);
    }
    g_free(record->legs);
    record->legs = legs;
    record->n_legs = whole->n_sources;
}

/* From the clock, so that it also differs from those of an earlier changefeed in the same place. */
void record_renew(Pb__Record *part) {
    part->definition->revision = MAX(part->definition->revision + 1, (uint64_t)g_get_real_time());
}

static bool is_complete(const Pb__Record *record) {
    return record->definition != NULL && record->status != NULL && record->place < LEDGER_FEEDS_MAX;
}

bool record_is_sound(const Pb__Record *record) {
    if (!is_complete(record) || record->n_legs != record->definition->n_sources)
        return false;
    for (size_t i = 0; i < record->n_legs; i++) {
        if (!is_complete(record->legs[i]) || record->legs[i]->definition->leg == NULL)
            return false;
    }
    return true;
}

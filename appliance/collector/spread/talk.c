#include "appliance/collector/spread/talk.h"

#include "appliance/collector/groups.h"

const char *parting_reason(const Parting *parting) {
    if (parting->breakage != NULL)
        return parting->breakage;
    return parting->problem != NULL ? parting->problem->message : "its run has ended";
}

bool parting_is_fatal(const Parting *parting) {
    return parting->problem != NULL &&
           (parting->problem->code == RF_ERROR_FATAL || parting->problem->code == RF_ERROR_CONFLICT);
}

void talk_tell(PeerLink *link, uint32_t index, Pb__SpreadTalk *talk) {
    peer_link_send(link, CONTROL(index, SPREAD, spread, talk), slice_of(NULL, 0));
}

/* Closing it here might lose the farewell. A link whose other end is dead falls silent, which closes it. */
void talk_part(PeerLink *link, uint32_t index, const GError *why) {
    Pb__Problem problem = why == NULL ? (Pb__Problem)PB__PROBLEM__INIT : problem_of(why);
    Pb__SpreadFarewell farewell = PB__SPREAD_FAREWELL__INIT;
    farewell.problem = why == NULL ? NULL : &problem;
    talk_tell(link, index, TALK(FAREWELL, farewell, &farewell));
    peer_link_set_data(link, NULL);
}

GPtrArray *talk_list_new(void) {
    return g_ptr_array_new_with_free_func(message_free);
}

Pb__SpreadPosition *talk_position_new(uint64_t group, Position position) {
    Pb__SpreadPosition *field = g_new(Pb__SpreadPosition, 1);
    pb__spread_position__init(field);
    field->group = group;
    field->ts = position.ts;
    field->ordinal = position.ordinal;
    return field;
}

static Pb__SpreadSpan *span_field_new(const Span *span) {
    Pb__SpreadSpan field = PB__SPREAD_SPAN__INIT;
    field.name = span->table.span;
    field.version = span->progress.version;
    field.ts = span->progress.position.ts;
    field.ordinal = span->progress.position.ordinal;
    field.passed_ts = span->passed_ts;
    field.in_order = span->table.in_order;
    return message_copy(&field);
}

Pb__SpreadGroup *talk_group_new(const Dispatcher *dispatcher, uint64_t group) {
    Pb__SpreadGroup *field = g_new(Pb__SpreadGroup, 1);
    pb__spread_group__init(field);
    field->applied = talk_position_new(group, dispatcher_applied(dispatcher));
    field->has_failed = dispatcher->goes_alone;
    field->n_spans = dispatcher->spans->len;
    field->spans = g_new(Pb__SpreadSpan *, field->n_spans);
    for (size_t i = 0; i < field->n_spans; i++)
        field->spans[i] = span_field_new(dispatcher->spans->pdata[i]);
    return field;
}

void talk_take_progress(Span *span, const Pb__SpreadSpan *given) {
    span->progress.version = given->version;
    span->progress.position = (Position){given->ts, given->ordinal};
    progress_set(&span->committed, &span->progress);
    span->passed_ts = given->passed_ts;
    span->table.has_changed_hands = true;
}

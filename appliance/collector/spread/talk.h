/* Makes and reads what a maintainer and its deputies say to each other. */
#pragma once

#include "appliance/collector/feed.h"
#include "appliance/peers/peers.h"

/* TALK(REPORT, report, &report) */
#define TALK(CASE, field, pointer)                                                                           \
    (&(Pb__SpreadTalk){.base = PROTOBUF_C_MESSAGE_INIT(&pb__spread_talk__descriptor),                        \
                       .talk_case = PB__SPREAD_TALK__TALK_##CASE,                                            \
                       .field = (pointer)})

/* How the other end has left. With neither, its run has ended in good order. */
typedef struct {
    const char *breakage;       /* It said no farewell. */
    const Pb__Problem *problem; /* From its farewell. */
    bool is_unaware;            /* It may not know yet that the link is gone. */
} Parting;

/* Why, for a person. */
const char *parting_reason(const Parting *parting);
/* Whether only a person can mend the cause. */
bool parting_is_fatal(const Parting *parting);

void talk_tell(PeerLink *link, uint32_t index, Pb__SpreadTalk *talk);
/* Says farewell, and leaves the link for the other end to close. `why` may be NULL. */
void talk_part(PeerLink *link, uint32_t index, const GError *why);

/* An array for messages, which it frees. */
GPtrArray *talk_list_new(void);
/* Lends an array's messages to a repeated field. */
#define talk_lend(message, field, list)                                                                      \
    ((message).field = (void *)(list)->pdata, (message).n_##field = (list)->len)

Pb__SpreadPosition *talk_position_new(uint64_t group, Position position);
/* The dispatcher is between two writes. */
Pb__SpreadGroup *talk_group_new(const Dispatcher *dispatcher, uint64_t group);
/* For a span that comes from another appliance. */
void talk_take_progress(Span *span, const Pb__SpreadSpan *given);

static inline Position talk_position(const Pb__SpreadPosition *field) {
    return (Position){field->ts, field->ordinal};
}

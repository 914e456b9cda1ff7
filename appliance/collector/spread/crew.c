#include "appliance/collector/spread/crew.h"

#include "appliance/collector/spread/deputy.h"
#include "appliance/collector/spread/spread.h"
#include "appliance/collector/spread/talk.h"

typedef struct {
    char *changefeed_id;
    GHashTable *appliances; /* NULL until they are asked for. */
} Pins;

struct Crew {
    Process *process;
    Peers *peers;
    FeedFinder find_feed;
    void *owner;
    Pb__Members *members; /* NULL until the coordinator has told. */
    Pins pins[LEDGER_FEEDS_MAX];
};

/* NULL if no run has taken the link yet, or if its run has ended. */
static Feed *stir_feed_of(const Crew *crew, const PeerLink *link) {
    Feed *feed = peer_link_data(link);
    if (feed != NULL)
        crew->find_feed(crew->owner, feed->index);
    return feed;
}

static void lose(Feed *feed, PeerLink *link, const Parting *parting) {
    if (feed == NULL)
        return;
    peer_link_set_data(link, NULL);
    if (feed->deputy != NULL)
        deputy_on_parting(feed, parting);
    else
        spread_on_parting(feed, link, parting);
}

static void on_closed(void *owner, PeerLink *link, const char *why) {
    lose(stir_feed_of(owner, link), link, &(Parting){.breakage = why});
}

static void on_offer(const Crew *crew, PeerLink *link, uint32_t index, const Pb__SpreadOffer *offer) {
    g_autoptr(GError) refusal = NULL;
    if (!spread_take_offer(crew->find_feed(crew->owner, index), link, offer, &refusal))
        talk_part(link, index, refusal);
}

static bool deliver(Feed *feed, PeerLink *link, const Pb__SpreadTalk *talk) {
    if (feed->deputy != NULL)
        return deputy_on_talk(feed, talk);
    return talk->talk_case == PB__SPREAD_TALK__TALK_REPORT && spread_on_report(feed, link, talk->report);
}

/* False if it makes no sense. What comes for a run that has said farewell is ignored. */
static bool take_talk(const Crew *crew, PeerLink *link, uint32_t index, const Pb__SpreadTalk *talk) {
    Feed *feed = peer_link_data(link);
    if (talk->talk_case == PB__SPREAD_TALK__TALK_FAREWELL) {
        lose(feed, link, &(Parting){.problem = talk->farewell->problem});
        peer_link_close(link);
        return true;
    }
    if (feed == NULL && talk->talk_case == PB__SPREAD_TALK__TALK_OFFER)
        on_offer(crew, link, index, talk->offer);
    return feed == NULL || (index == feed->index && deliver(feed, link, talk));
}

static void on_message(void *owner, PeerLink *link, const Pb__Control *control, Slice body) {
    (void)body;
    stir_feed_of(owner, link);
    if (control->message_case == PB__CONTROL__MESSAGE_SPREAD &&
        take_talk(owner, link, control->feed, control->spread))
        return;
    lose(peer_link_data(link), link, &(Parting){.breakage = "it sent a message that is out of place"});
    peer_link_close(link);
}

Crew *crew_new(Process *process, FeedFinder find_feed, void *owner) {
    if (process_settings(process)->cluster == NULL)
        return NULL;
    Crew *crew = g_new(Crew, 1);
    *crew = (Crew){.process = process, .find_feed = find_feed, .owner = owner};
    PeerHandlers handlers = {.on_message = on_message, .on_closed = on_closed};
    crew->peers = peers_new(process, ROLE_COLLECTOR, &handlers, crew);
    return crew;
}

void crew_on_turn(Crew *crew) {
    if (crew != NULL)
        peers_on_turn(crew->peers);
}

void crew_on_members(Crew *crew, const Pb__Members *members) {
    if (crew != NULL)
        message_replace(&crew->members, members);
}

static void forget_pins(Pins *pins) {
    g_clear_pointer(&pins->appliances, g_hash_table_unref);
    g_clear_pointer(&pins->changefeed_id, g_free);
}

void crew_on_order(Crew *crew, uint32_t index, const Pb__Changefeed *definition) {
    bool is_here = definition != NULL && definition->duty != NULL &&
                   definition->duty->kind == PB__DUTY__KIND__MAINTAINER;
    if (crew != NULL && !is_here)
        forget_pins(&crew->pins[index]);
}

const char *crew_own_id(const Crew *crew) {
    return process_settings(crew->process)->cluster->appliance_id;
}

const Pb__Member *crew_member(const Crew *crew, const char *id) {
    for (size_t i = 0; crew->members != NULL && i < crew->members->n_members; i++) {
        if (g_str_equal(crew->members->members[i]->id, id))
            return crew->members->members[i];
    }
    return NULL;
}

GHashTable *crew_pins(Crew *crew, const Feed *feed) {
    Pins *pins = &crew->pins[feed->index];
    if (g_strcmp0(pins->changefeed_id, feed->definition->id) != 0)
        forget_pins(pins);
    if (pins->appliances == NULL)
        *pins = (Pins){g_strdup(feed->definition->id),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return pins->appliances;
}

PeerLink *crew_dial(Crew *crew, Feed *feed, const Pb__Member *member) {
    PeerLink *link = peers_dial(crew->peers, member->peer_address);
    peer_link_set_data(link, feed);
    return link;
}

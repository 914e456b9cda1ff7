#include "appliance/collector/spread/crew.h"

#include "appliance/collector/spread/deputy.h"
#include "appliance/collector/spread/spread.h"
#include "appliance/collector/spread/stragglers.h"
#include "appliance/collector/spread/talk.h"

struct Crew {
    Process *process;
    Peers *peers;
    FeedFinder find_feed;
    void *owner;
    Pb__Members *members; /* NULL until the coordinator has told. */
    Stragglers *stragglers;
    GHashTable *probations[LEDGER_FEEDS_MAX]; /* By appliance. NULL until one is asked for. */
};

/* NULL if no run has taken the link yet, or if its run has ended. */
static Feed *stir_feed_of(const Crew *crew, const PeerLink *link) {
    Feed *feed = peer_link_data(link);
    if (feed != NULL)
        crew->find_feed(crew->owner, feed->index);
    return feed;
}

/* The link is about to be freed. */
static void lose(const Crew *crew, PeerLink *link, const Parting *parting) {
    stragglers_on_link_end(crew->stragglers, link, !parting->is_unaware);
    Feed *feed = stir_feed_of(crew, link);
    if (feed == NULL)
        return;
    peer_link_set_data(link, NULL);
    if (feed->deputy != NULL)
        deputy_on_parting(feed, parting);
    else
        spread_on_parting(feed, link, parting);
}

static void on_closed(void *owner, PeerLink *link, const char *why) {
    lose(owner, link, &(Parting){.breakage = why, .is_unaware = !peer_link_is_hung_up(link)});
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
        lose(crew, link, &(Parting){.problem = talk->farewell->problem});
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
    lose(owner, link, &(Parting){.breakage = "it sent a message that is out of place", .is_unaware = true});
    peer_link_close(link);
}

Crew *crew_new(Process *process, FeedFinder find_feed, void *owner) {
    if (process_settings(process)->cluster == NULL)
        return NULL;
    Crew *crew = g_new(Crew, 1);
    *crew =
        (Crew){.process = process, .find_feed = find_feed, .owner = owner, .stragglers = stragglers_new()};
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

void crew_on_order(Crew *crew, uint32_t index, const Pb__Changefeed *definition) {
    bool is_here = definition != NULL && definition->duty != NULL &&
                   definition->duty->kind == PB__DUTY__KIND__MAINTAINER;
    if (crew != NULL && !is_here)
        g_clear_pointer(&crew->probations[index], g_hash_table_unref);
}

bool crew_is_clear(Crew *crew, uint32_t index) {
    return crew == NULL || stragglers_are_gone(crew->stragglers, index, process_now_ms(crew->process));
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

Probation *crew_probation(Crew *crew, const Feed *feed, const char *appliance) {
    GHashTable **probations = &crew->probations[feed->index];
    if (*probations == NULL)
        *probations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!g_hash_table_contains(*probations, appliance))
        g_hash_table_insert(*probations, g_strdup(appliance), g_new0(Probation, 1));
    return g_hash_table_lookup(*probations, appliance);
}

void crew_add_straggler(Crew *crew, const Feed *feed, const PeerLink *link) {
    stragglers_add(crew->stragglers, feed->index, link, process_now_ms(crew->process));
}

PeerLink *crew_dial(Crew *crew, Feed *feed, const Pb__Member *member) {
    PeerLink *link = peers_dial(crew->peers, member->peer_address);
    peer_link_set_data(link, feed);
    return link;
}

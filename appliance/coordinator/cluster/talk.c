#include "appliance/coordinator/cluster/talk.h"

#include "appliance/peers/peers.h"

typedef struct {
    Pb__Control__MessageCase kind;
    TalkHandler on_message;
    TalkLost on_lost;
    void *owner;
} Listener;

/* A link's data. This appliance sends to another on the one in `lines`; any second link only receives. */
typedef struct {
    char *appliance;
    PeerLink *link;
    bool is_open;
} Line;

typedef struct {
    Pb__Control *control;
    Buffer body;
} Letter;

struct Talk {
    Process *process;
    const Membership *membership;
    Peers *peers;
    GArray *listeners;
    GHashTable *lines; /* By appliance. */
    GQueue own_letters;
};

static void line_free(Line *line) {
    g_free(line->appliance);
    g_free(line);
}

static Line *line_new(const char *appliance, PeerLink *link) {
    Line *line = g_new(Line, 1);
    *line = (Line){.appliance = g_strdup(appliance), .link = link};
    peer_link_set_data(link, line);
    return line;
}

static void send_by(Talk *talk, Line *line) {
    g_hash_table_replace(talk->lines, line->appliance, line);
}

static void deliver(const Talk *talk, const char *sender, const Pb__Control *control, Slice body) {
    for (guint i = 0; i < talk->listeners->len; i++) {
        const Listener *listener = &g_array_index(talk->listeners, Listener, i);
        if (listener->kind == control->message_case)
            listener->on_message(listener->owner, sender, control, body);
    }
}

/* A dial that was overtaken and never opened has carried no order. */
static void lose(Talk *talk, PeerLink *link) {
    Line *line = peer_link_data(link);
    bool is_in_use = g_hash_table_lookup(talk->lines, line->appliance) == line;
    if (is_in_use)
        g_hash_table_remove(talk->lines, line->appliance);
    for (guint i = 0; (is_in_use || line->is_open) && i < talk->listeners->len; i++) {
        const Listener *listener = &g_array_index(talk->listeners, Listener, i);
        if (listener->on_lost != NULL)
            listener->on_lost(listener->owner, line->appliance);
    }
    line_free(line);
}

/* Another appliance may have got the port of one that has gone. An open link overtakes a dial, which may
 * never get through: else one that can dial but cannot be dialled would get no answers. */
static void on_open(void *owner, PeerLink *link) {
    Talk *talk = owner;
    Line *line = peer_link_data(link);
    const char *appliance = peer_link_appliance(link);
    if (line != NULL && !g_str_equal(line->appliance, appliance)) {
        lose(talk, link);
        peer_link_close(link);
        return;
    }
    if (line == NULL)
        line = line_new(appliance, link);
    line->is_open = true;
    const Line *in_use = g_hash_table_lookup(talk->lines, appliance);
    if (in_use == NULL || !in_use->is_open)
        send_by(talk, line);
}

static void on_message(void *owner, PeerLink *link, const Pb__Control *control, Slice body) {
    deliver(owner, peer_link_appliance(link), control, body);
}

static void on_closed(void *owner, PeerLink *link, const char *why) {
    (void)why;
    lose(owner, link);
}

Talk *talk_new(Process *process, const Membership *membership) {
    static const PeerHandlers handlers = {on_open, on_message, on_closed};
    Talk *talk = g_new(Talk, 1);
    *talk = (Talk){.process = process,
                   .membership = membership,
                   .listeners = g_array_new(false, false, sizeof(Listener)),
                   .lines = g_hash_table_new(g_str_hash, g_str_equal)};
    talk->peers = peers_new(process, ROLE_COORDINATOR, &handlers, talk);
    return talk;
}

void talk_listen(Talk *talk, Pb__Control__MessageCase kind, TalkHandler handle, TalkLost on_lost,
                 void *owner) {
    Listener listener = {kind, handle, on_lost, owner};
    g_array_append_val(talk->listeners, listener);
}

void talk_on_turn(Talk *talk) {
    peers_on_turn(talk->peers);
    for (guint left = talk->own_letters.length; left > 0; left--) {
        g_autofree Letter *letter = g_queue_pop_head(&talk->own_letters);
        deliver(talk, process_settings(talk->process)->cluster->appliance_id, letter->control,
                buffer_slice(&letter->body));
        message_free(letter->control);
        buffer_free(&letter->body);
    }
}

/* NULL if there is none, and that appliance is no member. */
static Line *line_to(Talk *talk, const char *appliance) {
    Line *line = g_hash_table_lookup(talk->lines, appliance);
    const GPtrArray *members = membership_members(talk->membership);
    for (guint i = 0; line == NULL && i < members->len; i++) {
        const Pb__Member *member = members->pdata[i];
        if (!g_str_equal(member->id, appliance))
            continue;
        line = line_new(appliance, peers_dial(talk->peers, member->peer_address));
        send_by(talk, line);
    }
    return line;
}

static bool is_self(const Talk *talk, const char *appliance) {
    return g_str_equal(appliance, process_settings(talk->process)->cluster->appliance_id);
}

bool talk_reach(Talk *talk, const char *appliance) {
    if (is_self(talk, appliance))
        return true;
    const Line *line = line_to(talk, appliance);
    return line != NULL && line->is_open;
}

static void send_to_self(Talk *talk, const Pb__Control *control, Slice body) {
    Letter *letter = g_new0(Letter, 1);
    letter->control = message_copy(control);
    if (body.size > 0)
        buffer_add(&letter->body, body.data, body.size);
    g_queue_push_tail(&talk->own_letters, letter);
    process_wake(talk->process);
}

void talk_send(Talk *talk, const char *appliance, const Pb__Control *control, Slice body) {
    if (is_self(talk, appliance)) {
        send_to_self(talk, control, body);
        return;
    }
    const Line *line = line_to(talk, appliance);
    if (line != NULL)
        peer_link_send(line->link, control, body);
}

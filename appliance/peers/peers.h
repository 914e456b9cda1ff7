/* Links between the same role on two appliances. They carry what a link in the segment does, over TLS, and
 * both ends prove that they have the cluster's key. Only for the loop's thread; nothing here blocks. */
#pragma once

#include "appliance/runtime/process.h"

typedef struct Peers Peers;
typedef struct PeerLink PeerLink;

/* Called only from peers_on_turn. They may dial, send, and close any link. */
typedef struct {
    /* The other end has proved itself, whichever end dialled. */
    void (*on_open)(void *owner, PeerLink *link);
    /* Both are lent for the call. `control->feed` is below LEDGER_FEEDS_MAX; the rest is unchecked. */
    void (*on_message)(void *owner, PeerLink *link, const Pb__Control *control, Slice body);
    /* It could not be made, has broken, or has been silent for seconds. It is freed after this call. One that
     * came from outside and never opened is not reported. */
    void (*on_closed)(void *owner, PeerLink *link, const char *why);
} PeerHandlers;

/* One for a process; NULL if the appliance is in no cluster. `role` is the process's own. */
Peers *peers_new(Process *process, Role role, const PeerHandlers *handlers, void *owner);
/* Reads, writes and keeps the links alive. For every turn of the loop; takes NULL. */
void peers_on_turn(Peers *peers);

/* Never NULL: a failure comes through on_closed. What is sent before it opens waits. */
PeerLink *peers_dial(Peers *peers, const char *peer_address);
/* Frees it, without on_closed. What has not been sent yet may be lost. */
void peer_link_close(PeerLink *link);

/* In order and whole, for as long as the link lasts. */
void peer_link_send(PeerLink *link, const Pb__Control *control, Slice body);
/* What the socket has not taken yet. Senders look at it before they make more. */
size_t peer_link_backlog_bytes(const PeerLink *link);

/* The id of the appliance at the other end; empty until it opens. */
const char *peer_link_appliance(const PeerLink *link);
/* For on_closed: whether the other end has closed it, and so knows that it is gone. */
bool peer_link_is_hung_up(const PeerLink *link);
/* The owner's own pointer, NULL at first. */
void peer_link_set_data(PeerLink *link, void *data);
void *peer_link_data(const PeerLink *link);

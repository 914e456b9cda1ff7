/* A changefeed's dispatchers, while this appliance's store has only the rows after `floor_ts`, and a host has
 * those before. All are filed here, and count against the one quota. The host serves one that is reset below
 * the floor. From the floor on it is served from here, in the same epoch and with the next seq. The host
 * never goes further: the collector would get rows, and DDL, above its resolved-ts.
 *
 * Handshakes and repeated watermarks come from here for all of them. The host's wait behind other tables'
 * rows, so on a slow link the collector would keep resetting, and throw away what is on its way. */
#pragma once

#include "appliance/broker/state.h"

/* False if it is also to be served as usual. */
bool sharing_on_request(Broker *broker, Feed *feed, PeerLink *host, uint64_t floor_ts,
                        const Pb__Request *request);
/* For one from the host. Whether the collector is to get it. */
bool sharing_on_event(Feed *feed, PeerLink *host, uint64_t floor_ts, const Pb__Event *event, Slice rows);

bool sharing_has_remote(const Feed *feed);
/* All that the other dispatchers leave of the quota. With less, stuck tables could use it up and still hold
 * too little for memctl to release them. */
uint64_t sharing_host_ceiling(const Feed *feed);

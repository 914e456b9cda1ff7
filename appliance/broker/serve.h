/* Serves a changefeed's dispatchers from this appliance's store: passes the scan gates, scans, mounts the
 * rows and numbers the events. They go to the collector, or over a guest's link. */
#pragma once

#include "appliance/broker/state.h"

void serve_request(Broker *broker, Feed *feed, const Pb__Request *request);
void serve_grant(Feed *feed, const Pb__CongestionControl *grant);
/* Only for one of the feed's epoch that has `resolved`. */
void serve_advance(Broker *broker, Feed *feed, const Pb__Advance *advance, Slice chunks);
void serve_scanned(Broker *broker, Feed *feed, const Pb__Scanned *scanned, Slice chunks);

/* These two are not for guests. The second also forgets the subscription. */
void serve_ask_to_subscribe(Broker *broker, uint32_t index);
void serve_lose(Broker *broker, Feed *feed);

void serve_start_scans(Broker *broker, Rota *rota);
/* They show up lost events and credits, and tell memctl that scans are being refused. */
void serve_repeat_watermarks(Broker *broker, const Rota *rota);

bool serve_is_within_rate(Broker *broker);
/* Whether the next rows for the collector are to be thrown away. */
bool serve_must_drop_rows(const Broker *broker);

/* Who shares which connection to a source.
 *
 * A changefeed begins on a stream of its own, read under its own URI. Once that has brought a mark that lies
 * within another stream of the same server, the two are joined. So nobody gets another's rows before the
 * source has let it read the same binlog itself. */
#pragma once

#include "appliance/store/state.h"

/* Puts a subscription that has a hold and a request on the pull of its stream, or on a fork of that. */
void pulls_attach(Store *store, Subscription *subscription);
/* The pull ends with its last subscriber, and never goes on under the URI of one that has left. */
void pulls_detach(Store *store, Subscription *subscription);

/* NULL for one that has ended, whose chunks may still come. */
Pull *pulls_find(const Store *store, uint64_t id);
/* NULL if it has no subscriber. */
Pull *pull_of_stream(const Store *store, const Stream *stream);
/* Reads on from the resolved mark, over a new connection. */
void pull_start(Store *store, Pull *pull);
void pull_set_waiting(Store *store, Pull *pull, bool is_waiting);

/* After a mark has come. The pull may be gone afterwards. */
void pull_on_mark(Store *store, Pull *pull);
void pull_on_problem(Store *store, Pull *pull, const Pb__Problem *problem);
void pulls_find_catching_up(Store *store);

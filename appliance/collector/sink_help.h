/* Answers what the sink asks on its workers' threads, from the parts of a feed that never change. */
#pragma once

#include "appliance/collector/feed.h"

/* Gives the feed's sink its help, which the caller frees with g_free after the sink. */
struct SinkHelp *sink_help_attach(Feed *feed);

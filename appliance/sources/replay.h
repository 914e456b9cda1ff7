/* A redo log as a source, which is how `ringfeed redo apply` sends it through the appliance. */
#pragma once

#include "appliance/sources/source.h"

/* The rest of such a URI is the path of a copy of the log's meta. No user can give one. */
#define REPLAY_SCHEME "redo://"

static inline bool source_is_replay(const char *uri) {
    return g_str_has_prefix(uri, REPLAY_SCHEME);
}

/* As source_follow, for the one changefeed in `settings`. The log's resolved mark is the only one that it
 * gives, so nothing is applied unless the whole log can be read. */
void replay_follow(const Pb__Settings *settings, const Pb__Mark *after, const StreamOutput *output,
                   GError **error);

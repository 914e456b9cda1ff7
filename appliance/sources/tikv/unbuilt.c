/* Refuses a TiDB source, whose parts are not in this build. */
#include "appliance/sources/tikv/tikv.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void *refuse(GError **error) {
    fail(error, "this build cannot follow a TiDB cluster\nhint: Use a mysql:// source.");
    return NULL;
}

Pb__Mark *tikv_locate(const Pb__Locate *locate, uint64_t *end_ts, GError **error) {
    return refuse(error);
}
void tikv_follow(const char *uri, const Pb__Mark *after, const char *spool_folder, const StreamOutput *output,
                 GError **error) {
    refuse(error);
}

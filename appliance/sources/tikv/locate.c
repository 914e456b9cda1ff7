/* Finds the mark at which a changefeed starts: its checkpoint, a TSO that it was given, or PD's present one.
 */
#include "appliance/sources/tikv/locate.h"

#include "appliance/sources/tikv/tikv.h"
#include "proto/tso.h"

#include <inttypes.h>

bool tikv_check_mark(TikvCluster *cluster, const Pb__Mark *mark, GError **error) {
    g_autoptr(Pb__Mark) own = tso_mark(tikv_cluster_id(cluster), mark->ts);
    if (!g_str_equal(own->server, mark->server))
        return fail(error,
                    "the source is now the cluster %s, but the changefeed has been reading %s\n"
                    "hint: Go back to the old source, or copy the data again under a new --changefeed-id.",
                    own->server, mark->server);
    return tikv_cluster_check_gc(cluster, mark->ts, error);
}

static Pb__Mark *choose_start(const Pb__Locate *locate, const TikvCluster *cluster, uint64_t now_ts,
                              GError **error) {
    if (locate->checkpoint != NULL)
        return message_copy(locate->checkpoint);
    uint64_t ts = now_ts;
    if (locate->start_at[0] != '\0' && (!tso_parse(locate->start_at, &ts) || ts > now_ts)) {
        fail(error,
             "could not start at %s: that is not a TSO that the cluster has reached; it is at %" PRIu64 "\n"
             "hint: Give a TSO from the past, such as the position in TiDB's SHOW MASTER STATUS.",
             locate->start_at, now_ts);
        return NULL;
    }
    return tso_mark(tikv_cluster_id(cluster), ts);
}

Pb__Mark *tikv_locate(const Pb__Locate *locate, uint64_t *end_ts, GError **error) {
    g_autoptr(TikvAddress) address = tikv_address_parse(locate->source_uri, error);
    g_autoptr(TikvCluster) cluster = address == NULL ? NULL : tikv_cluster_open(address, error);
    if (cluster == NULL || !tikv_cluster_now(cluster, end_ts, error))
        return NULL;
    g_autoptr(Pb__Mark) start = choose_start(locate, cluster, *end_ts, error);
    if (start == NULL || !tikv_check_mark(cluster, start, error))
        return NULL;
    return g_steal_pointer(&start);
}

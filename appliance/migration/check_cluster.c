/* A TiDB cluster as the source. */
#include "appliance/migration/check_private.h"
#include "appliance/sources/source.h"
#include "appliance/sources/tikv_address.h"

#include <inttypes.h>

/* The appliance asks the same as it starts, and knows when to wait for a cluster. */
void check_cluster(Check *check, const Pb__Mark *checkpoint) {
    if (check->depth != CHECK_IN_FULL)
        return;
    const Endpoints *endpoints = check->endpoints;
    g_autoptr(TikvAddress) address = tikv_address_parse(endpoints->cluster_uri, NULL);
    Pb__Locate locate = PB__LOCATE__INIT;
    locate.source_uri = endpoints->cluster_uri;
    locate.checkpoint = (Pb__Mark *)checkpoint;
    uint64_t now_ts = 0;
    g_autoptr(GError) error = NULL;
    g_autoptr(Pb__Mark) start = source_locate(&locate, endpoints->data_dir, &now_ts, &error);
    if (start == NULL) {
        findings_add(check->findings, FINDING_FAILURE, "source", "%s", error->message);
        return;
    }
    findings_add(check->findings, FINDING_OK, "source", "%s, the cluster %s, at the ts %" PRIu64 "%s",
                 address->label, start->server, now_ts, address->ssl_ca == NULL ? "" : ", over TLS");
    findings_add(check->findings, FINDING_WARNING, "source kind",
                 "TiDB sources have been tested against a simulation, and not yet against a real cluster\n"
                 "hint: Compare the target with the source by other means before you rely on it.");
}

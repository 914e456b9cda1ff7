#include "appliance/etcd/lease.h"

#include "appliance/etcd/client.h"

#define METHOD(name) "/etcdserverpb.Lease/" name

static EtcdCall call_of(const char *method, const ProtobufCMessage *request) {
    return (EtcdCall){.method = method,
                      .request = request,
                      .answer_type = &etcdpb__lease_answer__descriptor,
                      .is_urgent = true};
}

static Etcdpb__Lease request_about(int64_t lease) {
    Etcdpb__Lease request = ETCDPB__LEASE__INIT;
    request.id = lease;
    return request;
}

bool etcd_lease_grant(Etcd *etcd, int64_t ttl_s, int64_t *lease, GError **error) {
    Etcdpb__Grant request = ETCDPB__GRANT__INIT;
    request.ttl_s = ttl_s;
    EtcdCall call = call_of(METHOD("LeaseGrant"), &request.base);
    g_autoptr(Etcdpb__LeaseAnswer) answer = etcd_call(etcd, &call, error);
    if (answer == NULL)
        return false;
    *lease = answer->id;
    return *lease != 0 || fail_as(error, RF_ERROR_PASSING, "etcd granted no lease\nhint: See etcd's log.");
}

/* The method takes a stream, which here has one message: so each renewal has a deadline and can fail over. */
bool etcd_lease_renew(Etcd *etcd, int64_t lease, int64_t *ttl_s, GError **error) {
    Etcdpb__Lease request = request_about(lease);
    EtcdCall call = call_of(METHOD("LeaseKeepAlive"), &request.base);
    g_autoptr(Etcdpb__LeaseAnswer) answer = etcd_call(etcd, &call, error);
    if (answer != NULL)
        *ttl_s = MAX(answer->ttl_s, 0);
    return answer != NULL;
}

bool etcd_lease_describe(Etcd *etcd, int64_t lease, EtcdLeaseState *state, GError **error) {
    Etcdpb__Lease request = request_about(lease);
    EtcdCall call = call_of(METHOD("LeaseTimeToLive"), &request.base);
    g_autoptr(Etcdpb__LeaseAnswer) answer = etcd_call(etcd, &call, error);
    if (answer != NULL)
        *state =
            (EtcdLeaseState){.left_s = MIN(answer->ttl_s, INT32_MAX), .raft_term = answer->header->raft_term};
    return answer != NULL;
}

bool etcd_lease_revoke(Etcd *etcd, int64_t lease, GError **error) {
    Etcdpb__Lease request = request_about(lease);
    EtcdCall call = call_of(METHOD("LeaseRevoke"), &request.base);
    g_autoptr(Etcdpb__LeaseAnswer) answer = etcd_call(etcd, &call, error);
    if (call.is_not_found)
        g_clear_error(error);
    return answer != NULL || call.is_not_found;
}

/* The connections to etcd's servers, and the choice among them. Only this folder includes it.
 *
 * It speaks gRPC rather than to etcd's JSON gateway, which can be switched off, and refuses client
 * certificates that name a user. */
#pragma once

#include "appliance/etcd/etcd.h"
#include "appliance/etcd/etcd.pb-c.h"
#include "appliance/sources/tikv/rpc/channel.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Etcdpb__RangeAnswer, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Etcdpb__TxnAnswer, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Etcdpb__LeaseAnswer, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Etcdpb__WatchAnswer, message_free)

typedef struct {
    const char *method;
    const ProtobufCMessage *request;
    const ProtobufCMessageDescriptor *answer_type;
    bool is_urgent; /* A silent server must leave time to ask another within the lease. */
    /* Set by the call */
    bool was_repeated; /* An earlier try got no answer, and may have had its effect. */
    bool is_not_found;
} EtcdCall;

/* Asks the server that answered last, and then each other. The answer has a header; the caller frees it. */
void *etcd_call(Etcd *etcd, EtcdCall *call, GError **error);

/* A connection of its own to the server that is in favour, whose number it leaves in *server. */
RpcChannel *etcd_connect(Etcd *etcd, size_t *server, GError **error);
/* Makes the next server the first to be asked, unless that has happened already. */
void etcd_pass_over(Etcd *etcd, size_t server);

/* What all keys begin with. */
const char *etcd_root(const Etcd *etcd);

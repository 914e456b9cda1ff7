/* Tells when the view has every order that was answered, by any appliance, before some moment. Callers that
 * come together share one read of etcd. Only for the loop's thread. */
#pragma once

#include "appliance/coordinator/cluster/membership.h"

typedef struct Freshness Freshness;

Freshness *freshness_new(Process *process, Membership *membership);
/* Returns a ticket for this moment. */
uint64_t freshness_ask(Freshness *freshness);
/* Also true if etcd could not say. The loop takes a turn whenever this may have changed. */
bool freshness_is_reached(Freshness *freshness, uint64_t ticket);

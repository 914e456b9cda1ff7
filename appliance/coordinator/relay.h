/* Requests that wait for the collector's answer. Only for the loop's thread. */
#pragma once

#include "appliance/coordinator/api.h"

typedef struct Relay Relay;

Relay *relay_new(Process *process);
/* Returns the number for the order, which no earlier coordinator has used. */
uint64_t relay_add(Relay *relay, ApiRequest *request);
/* The request that an answer is for, which the caller must end. NULL if it waits no longer. */
ApiRequest *relay_take(Relay *relay, uint64_t number);
/* Refuses the requests that have waited too long at that time. */
void relay_expire(Relay *relay, int64_t now_ms);

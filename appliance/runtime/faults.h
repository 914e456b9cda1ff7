/* Faults that tests ask for through the environment. RINGFEED_DROP_PERCENT=N loses that share of the
 * messages between broker and collector, both ways, at random, and has the broker
 * put a DropEvent in the place of that share of its rows. With RINGFEED_IGNORE_LEASE set, the collector
 * goes on writing after its lease has run out. */
#pragma once

#include "shm/role.h"

#include <stdbool.h>

typedef struct {
    double drop_share;
} Faults;

void faults_init(Faults *faults);
bool faults_drop_message(const Faults *faults, Role from, Role to);
bool faults_ignore_lease(void);

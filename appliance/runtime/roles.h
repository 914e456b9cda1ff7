/* The roles' entry points. Each returns when the process is told to stop, and the process then exits. */
#pragma once

#include "appliance/runtime/process.h"

void puller_main(Process *process);
void store_main(Process *process);
void broker_main(Process *process);
void collector_main(Process *process);
void memctl_main(Process *process);
void coordinator_main(Process *process);

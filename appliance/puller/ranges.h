/* Reads ranges for the initial copy, each on a thread, and hands out their pieces as the collector asks. */
#pragma once

#include "appliance/runtime/process.h"

typedef struct Ranges Ranges;

Ranges *ranges_new(Process *process);
void ranges_on_read(Ranges *ranges, const Pb__Control *control);
/* The collector is new, and will not ask for the rest of any. */
void ranges_cancel_all(Ranges *ranges);
/* Closes connections that the copy no longer uses. */
void ranges_on_tick(Ranges *ranges);

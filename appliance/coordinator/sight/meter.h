/* Turns samples of a counter into its rate over the last few seconds. Pure. A zeroed meter has had none. */
#pragma once

#include <stdint.h>

enum {
    METER_INTERVAL_MS = 500,
    METER_SAMPLES = 11,
};

typedef struct {
    struct {
        uint64_t value;
        int64_t at_ms;
    } samples[METER_SAMPLES]; /* Newest first. */
    unsigned count;
    int64_t moved_ms;
} Meter;

/* A counter that has fallen is a new one, so the meter starts over. */
void meter_add(Meter *meter, uint64_t value, int64_t now_ms);
/* For each second. */
double meter_rate(const Meter *meter);
/* How long the counter had stood still at the last sample. */
int64_t meter_still_ms(const Meter *meter);

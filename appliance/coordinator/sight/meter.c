#include "appliance/coordinator/sight/meter.h"

#include <string.h>

void meter_add(Meter *meter, uint64_t value, int64_t now_ms) {
    if (value < meter->samples[0].value)
        meter->count = 0;
    if (meter->count == 0 || value != meter->samples[0].value)
        meter->moved_ms = now_ms;
    memmove(&meter->samples[1], &meter->samples[0], sizeof meter->samples - sizeof meter->samples[0]);
    meter->samples[0].value = value;
    meter->samples[0].at_ms = now_ms;
    meter->count += meter->count < METER_SAMPLES;
}

double meter_rate(const Meter *meter) {
    if (meter->count < 2)
        return 0;
    uint64_t rise = meter->samples[0].value - meter->samples[meter->count - 1].value;
    int64_t span_ms = meter->samples[0].at_ms - meter->samples[meter->count - 1].at_ms;
    return span_ms <= 0 ? 0 : (double)rise * 1000 / (double)span_ms;
}

int64_t meter_still_ms(const Meter *meter) {
    return meter->samples[0].at_ms - meter->moved_ms;
}

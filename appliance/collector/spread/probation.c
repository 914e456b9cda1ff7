#include "appliance/collector/spread/probation.h"

static int64_t length_ms(unsigned losses) {
    if (losses <= PROBATION_FREE_LOSSES)
        return 0;
    int64_t length = PROBATION_FIRST_MS;
    for (unsigned loss = PROBATION_FREE_LOSSES + 1; loss < losses && length < PROBATION_MAX_MS; loss++)
        length *= 2;
    return length < PROBATION_MAX_MS ? length : PROBATION_MAX_MS;
}

int64_t probation_note_loss(Probation *probation, int64_t now_ms) {
    if (now_ms - probation->ends_ms >= PROBATION_FORGET_MS)
        probation->losses = 0;
    probation->losses++;
    probation->ends_ms = now_ms + length_ms(probation->losses);
    return probation->ends_ms - now_ms;
}

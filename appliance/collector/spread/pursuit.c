#include "appliance/collector/spread/pursuit.h"

Lead lead_at(uint64_t resolved_ts) {
    Lead lead = {0};
    for (unsigned i = 0; i < LEAD_TICKS; i++)
        lead_on_tick(&lead, resolved_ts);
    return lead;
}

void lead_on_tick(Lead *lead, uint64_t resolved_ts) {
    lead->ts[lead->oldest] = resolved_ts;
    lead->oldest = (lead->oldest + 1) % LEAD_TICKS;
}

static bool is_close(const Pursuit *pursuit, const Lead *lead) {
    return pursuit->resolved_ts >= lead->ts[lead->oldest];
}

void pursuit_note(Pursuit *pursuit, uint64_t resolved_ts) {
    if (resolved_ts > pursuit->resolved_ts)
        *pursuit = (Pursuit){.resolved_ts = resolved_ts};
}

void pursuit_on_tick(Pursuit *pursuit, const Lead *lead) {
    if (is_close(pursuit, lead))
        pursuit->still_ticks = 0;
    else if (!pursuit_has_stalled(pursuit))
        pursuit->still_ticks++;
}

bool pursuit_has_stalled(const Pursuit *pursuit) {
    return pursuit->still_ticks >= PURSUIT_STALL_TICKS;
}

bool pursuit_has_reached(const Pursuit *pursuit, const Lead *lead, uint64_t applied_ts) {
    return !pursuit_has_stalled(pursuit) && (pursuit->resolved_ts >= applied_ts || is_close(pursuit, lead));
}

/* How a deputy's subscription keeps up with the maintainer's, and so whether it may have groups. Pure. Time
 * goes in ticks, so that a maintainer that was frozen takes nobody for stalled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    LEAD_TICKS = 4,          /* A deputy this close behind makes a table pause no longer than that. */
    PURSUIT_STALL_TICKS = 50 /* One that is behind and stands still for so long gives back its groups. */
};

/* The maintainer's resolved-ts at the last ticks. */
typedef struct {
    uint64_t ts[LEAD_TICKS];
    unsigned oldest;
} Lead;

Lead lead_at(uint64_t resolved_ts);
void lead_on_tick(Lead *lead, uint64_t resolved_ts);

/* A zeroed one is new. */
typedef struct {
    uint64_t resolved_ts;
    unsigned still_ticks;
} Pursuit;

void pursuit_note(Pursuit *pursuit, uint64_t resolved_ts);
void pursuit_on_tick(Pursuit *pursuit, const Lead *lead);
bool pursuit_has_stalled(const Pursuit *pursuit);
/* Whether it could go on at once with a group that is applied up to `applied_ts`. */
bool pursuit_has_reached(const Pursuit *pursuit, const Lead *lead, uint64_t applied_ts);

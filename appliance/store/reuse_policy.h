/* Which stream serves a changefeed when streams differ in their tables. Pure.
 * A scope may be NULL, which stands for all tables. */
#pragma once

#include "proto/scope.h"
#include "shm/ledger.h"

/* A stream that is being read, and what it has. */
typedef struct {
    const Pb__Scope *scope;
    uint64_t floor_ts;
    uint64_t resolved_ts;
} ReuseOffer;

/* Among those that have everything after the checkpoint: an exact one, or else one that contains the scope
 * and no other such. NULL if there is none. */
const ReuseOffer *reuse_choose(const ReuseOffer *offers, size_t count, const Pb__Scope *scope,
                               uint64_t checkpoint_ts);

/* How a changefeed starts on a stream that contains its scope. */
ReuseState reuse_first_state(const Pb__Scope *stream, const Pb__Scope *scope, bool only_reuse);
/* The exact stream takes over only once it has come as far as the one in use, so nothing that was announced
 * is ever missing. It must also have moved, since it stands at its start until its regions are scanned. */
ReuseState reuse_next_state(ReuseState state, uint64_t in_use_ts, uint64_t exact_start_ts, uint64_t exact_ts);

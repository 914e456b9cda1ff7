/* When the holder stops a changefeed that has an heir. All its tables stand still from then until the last
 * write has ended, so that should be soon. */
#include "appliance/coordinator/cluster/state.h"
#include "proto/duty.h"

enum {
    LONG_DDL_MS = 1000,
    PATIENCE_MS = 5000, /* More than the collector gives a run to stop by itself. */
    DOUBLINGS_MAX = 10,
};

/* After a try that was put off, the earlier run has the DDL, and this one keeps meeting its lock. */
static bool is_long(const Pb__FirstBarrier *ddl, const Handover *handover) {
    if (ddl == NULL || ddl->stage == PB__FIRST_BARRIER__STAGE__WAITING)
        return false;
    return handover->failures > 0 ||
           (ddl->stage == PB__FIRST_BARRIER__STAGE__RUNNING && ddl->running_ms >= LONG_DDL_MS);
}

/* A handover would break a sync point, and would make all tables wait for a long DDL. */
static bool is_at_bad_moment(const Changefeed *changefeed, const Handover *handover) {
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++) {
        const Changefeed *part = changefeed_part(changefeed, i);
        const Pb__Insight *insight = changefeed_is_running(part) ? part->status->insight : NULL;
        if (insight != NULL && (insight->is_held || is_long(insight->barrier, handover)))
            return true;
    }
    return false;
}

/* The collector has taken the order, and waits for the sink. */
static bool is_held_up(const Changefeed *changefeed) {
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++) {
        const Changefeed *part = changefeed_part(changefeed, i);
        if (changefeed_is_running(part) && !part->has_stopped &&
            duty_equal(part->status->duty, changefeed->duty))
            return true;
    }
    return false;
}

/* It grows, so that a sink whose every write is slow is handed over in the end. */
static int64_t patience_ms(const Handover *handover) {
    return (int64_t)PATIENCE_MS << MIN(handover->failures, (unsigned)DOUBLINGS_MAX);
}

static void put_off(Docket *docket, int64_t now_ms) {
    g_message("changefeed %s goes on here for now, since a write or a DDL holds its handover up", docket->id);
    docket->handover = (Handover){.failures = docket->handover.failures + 1, .due_ms = now_ms + PATIENCE_MS};
}

/* Once it has begun to write the assignment, the heir may be at work, and there is no way back. */
bool handover_follow(Docket *docket, int64_t now_ms) {
    Handover *handover = &docket->handover;
    const Changefeed *changefeed = docket->changefeed;
    if (docket->assignment->heir == NULL) {
        *handover = (Handover){0};
        return false;
    }
    if (docket->left_term == docket->own_term)
        return true;
    const Pb__Duty *duty = changefeed->duty;
    bool is_of_this_term = duty != NULL && duty->term == docket->own_term;
    bool maintains = is_of_this_term && duty->kind == PB__DUTY__KIND__MAINTAINER;
    if (maintains && (now_ms < handover->due_ms || is_at_bad_moment(changefeed, handover)))
        return false;
    if (!is_of_this_term || maintains || !is_held_up(changefeed))
        handover->gives_up_ms = now_ms + patience_ms(handover);
    if (now_ms < handover->gives_up_ms)
        return true;
    put_off(docket, now_ms);
    return false;
}

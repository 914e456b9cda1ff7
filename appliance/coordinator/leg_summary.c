#include "appliance/coordinator/leg_summary.h"

static int urgency_of(const Changefeed *leg) {
    static const int urgencies[] = {
        [CHANGEFEED_FINISHED] = 0, [CHANGEFEED_STOPPED] = 1, [CHANGEFEED_NORMAL] = 2,
        [CHANGEFEED_WARNING] = 3,  [CHANGEFEED_FAILED] = 4,  [CHANGEFEED_REMOVED] = 5};
    return urgencies[leg->state];
}

static const Changefeed *worst_leg(const Changefeed *whole) {
    const Changefeed *worst = changefeed_part(whole, 0);
    for (size_t i = 1; i < changefeed_part_count(whole); i++) {
        if (urgency_of(changefeed_part(whole, i)) > urgency_of(worst))
            worst = changefeed_part(whole, i);
    }
    return worst;
}

/* Returns whether the leg copies. */
static bool add_copy(Pb__CopyStatus *sum, const Pb__CopyStatus *copy) {
    if (copy == NULL)
        return false;
    sum->tables_left += copy->tables_left;
    sum->rows_copied += copy->rows_copied;
    sum->rows_expected += copy->rows_expected;
    return true;
}

static bool is_starting(const Changefeed *leg) {
    return changefeed_is_running(leg) && leg->status->state == PB__STATUS__STATE__STARTING;
}

void leg_summary_renew(Changefeed *whole) {
    const Changefeed *worst = worst_leg(whole);
    g_autofree char *error = leg_name_in_text(worst->definition, worst->status->error);
    Pb__CopyStatus copy = PB__COPY_STATUS__INIT;
    Pb__Status status = PB__STATUS__INIT;
    status.state = worst->status->state;
    status.error = worst->status->error[0] == '\0' ? "" : error;
    status.error_at_us = worst->status->error_at_us;
    status.failed_ddl = worst->status->failed_ddl;
    status.current_as_of_us = INT64_MAX;
    if (changefeed_part_count(whole) == 1) {
        status.checkpoint = worst->status->checkpoint;
        status.applied_ts = worst->status->applied_ts;
    }
    for (size_t i = 0; i < changefeed_part_count(whole); i++) {
        const Changefeed *leg = changefeed_part(whole, i);
        status.current_as_of_us = MIN(status.current_as_of_us, leg->status->current_as_of_us);
        whole->changed_us = MAX(whole->changed_us, leg->changed_us);
        if (add_copy(&copy, leg->status->copy))
            status.copy = &copy;
        if (is_starting(leg) && worst->state == CHANGEFEED_NORMAL)
            status.state = PB__STATUS__STATE__STARTING;
    }
    whole->state = worst->state;
    message_replace(&whole->status, &status);
}

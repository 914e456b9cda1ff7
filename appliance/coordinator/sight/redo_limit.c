/* The redo log as a cause of lag: nothing is applied before it is in there. */
#include "appliance/coordinator/sight/causes.h"
#include "appliance/runtime/figures.h"

static Finding *failing(const Pb__RedoView *redo) {
    Finding *finding =
        finding_new(FINDING_REDO, "sink", "The redo log cannot be written; ringfeed keeps trying.");
    finding_advise(finding, "See that %s is up and has room. Nothing is lost meanwhile.", redo->location);
    return finding_quote_error(finding, redo->fault);
}

static Finding *slow(const Pb__RedoView *redo, double behind_ms) {
    Finding *finding = finding_new(FINDING_REDO, "sink", "Changes wait for the redo log.");
    finding_add(finding, "The log is %s behind the store; %s wait in memory.",
                figure_duration(behind_ms).text, figure_bytes((double)redo->pending_bytes).text);
    if (redo->write_ms > 0)
        finding_add(finding, "A write has been under way for %s.",
                    figure_duration((double)redo->write_ms).text);
    return finding_advise(finding,
                          "Wait if it gains. If it does not, see whether %s hangs or is slow, lower "
                          "consistent.flush-interval, or set consistent.compression.",
                          redo->location);
}

Finding *find_redo_limit(const FeedReading *feed) {
    const Pb__RedoView *redo = feed->insight->redo;
    if (redo == NULL)
        return NULL;
    if (redo->fault[0] != '\0')
        return failing(redo);
    double behind_ms = (double)MAX(feed->insight->resolved_as_of_us - redo->resolved_as_of_us, 0) / 1000;
    bool adds_most_lag =
        outflow_lags(feed) && 2 * behind_ms > feed->checkpoint_lag_ms - feed->resolved_lag_ms;
    return adds_most_lag || redo->write_ms >= SILENCE_LIMIT_MS ? slow(redo, behind_ms) : NULL;
}

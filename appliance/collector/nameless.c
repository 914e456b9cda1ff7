#include "appliance/collector/nameless.h"

#include "appliance/rules/ddl_events.h"
#include "sinks/redo/settings.h"

#define TURN_NAMES_ON                                                                                        \
    "Run SET GLOBAL binlog_row_metadata = 'FULL' on the source, and put it in its configuration file."

enum {
    WIRE_TYPE_BITS = 3,
    WIRE_TYPE_BYTES = 2,
    FIELD_LACKS_NAMES = 5,
};

bool nameless_meet_source(Feed *feed, bool lacks_names, GError **error) {
    feed->source_lacks_names |= lacks_names;
    return !lacks_names || sink_keeps_tables(feed->sink) ||
           fail(error,
                "the source's binlog_row_metadata is not FULL, so its rows do not name their columns, and "
                "only a MySQL target can do without\nhint: " TURN_NAMES_ON);
}

static bool read_varint(Slice *bytes, uint64_t *out) {
    uint64_t byte = 0x80;
    *out = 0;
    for (unsigned shift = 0; shift < 64 && (byte & 0x80) != 0; shift += 7) {
        if (!wire_uint(bytes, 1, &byte))
            return false;
        *out |= (byte & 0x7f) << shift;
    }
    return true;
}

/* This is asked of every arrival, where unpacking would allocate for each column. */
bool definition_lacks_names(Slice definition) {
    uint64_t tag = 0;
    uint64_t value = 0;
    while (read_varint(&definition, &tag) && read_varint(&definition, &value)) {
        if (tag >> WIRE_TYPE_BITS == FIELD_LACKS_NAMES)
            return value != 0;
        if ((tag & ((1 << WIRE_TYPE_BITS) - 1)) == WIRE_TYPE_BYTES && !wire_skip(&definition, value))
            break;
    }
    return false;
}

bool nameless_needs_sieve(Feed *feed, const Span *span, Slice definition) {
    const Pb__Config *config = feed->definition->config;
    bool has_filters = config != NULL && config->n_event_filters > 0;
    bool may_matter = span->has_row_rules || has_filters || !sink_keeps_tables(feed->sink);
    if (!may_matter || !definition_lacks_names(definition))
        return span->has_row_rules;
    feed->source_lacks_names = true;
    return !sink_keeps_tables(feed->sink) || (span->has_row_rules && redo_is_on(feed->definition));
}

bool nameless_refuse(const Feed *feed, GError **error) {
    return fail(error,
                "they were logged without their columns' names, %s\nhint: " TURN_NAMES_ON
                " Then start a new changefeed after that change.",
                sink_keeps_tables(feed->sink) ? "which row rules need where there is a redo log"
                                              : "which only a MySQL target can do without");
}

bool nameless_check_ddl(const Feed *feed, const DdlPlan *plan, GError **error) {
    const EventSet reshaping = EVENT_BIT(EVENT_ADD_COLUMN) | EVENT_BIT(EVENT_DROP_COLUMN) |
                               EVENT_BIT(EVENT_MODIFY_COLUMN) | EVENT_BIT(EVENT_TABLE_CHARSET) |
                               EVENT_BIT(EVENT_RENAME_TABLE);
    EventSet ignored = plan->is_ignored ? ddl_events(plan->source) : plan->cut_events;
    if (!feed->source_lacks_names || (ignored & reshaping) == 0)
        return true;
    return fail(
        error,
        "a filter ignores it, but the source logs rows without names, so their columns go by the "
        "target's table, which would fall out of step\nhint: Let the filter pass it. Or: " TURN_NAMES_ON);
}

#include "appliance/collector/sink_help.h"

#include "appliance/collector/rivals.h"
#include "proto/span.h"

typedef struct {
    SinkHelp help;
    const Pb__Changefeed *definition;
    const RowRules *row_rules;
} Help;

typedef struct {
    LateFilter late;
    RowFilter *filter;
} Filter;

static bool adds_column(const SinkHelp *help, const SinkTable *table, const char *column) {
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    span_split(table->span, &database, &name);
    g_autoptr(GArray) added = row_rules_extracted(((const Help *)help)->row_rules, database, name);
    g_autofree char *wanted = span_fold(column);
    for (guint i = 0; i < added->len; i++) {
        g_autofree char *folded = span_fold(g_array_index(added, Extracted, i).column);
        if (g_str_equal(folded, wanted))
            return true;
    }
    return false;
}

static bool filter_apply(LateFilter *late, const Row *row, Buffer *out, GError **error) {
    return row_filter_apply(((Filter *)late)->filter, row, out, error);
}

static void filter_free(LateFilter *late) {
    row_filter_free(((Filter *)late)->filter);
    g_free(late);
}

static bool make_filter(const SinkHelp *help, const SinkTable *table, Slice definition, LateFilter **out,
                        GError **error) {
    if (!((const Span *)table)->has_row_rules)
        return true;
    RowFilter *rules = row_filter_new(((const Help *)help)->row_rules, definition, error);
    if (rules == NULL)
        return false;
    Filter *filter = g_new(Filter, 1);
    *filter = (Filter){{row_filter_definition(rules), filter_apply, filter_free}, rules};
    *out = &filter->late;
    return true;
}

static char *name_shard(const SinkHelp *help, const SinkTable *table) {
    const Pb__Leg *leg = ((const Help *)help)->definition->leg;
    return rivals_name(leg == NULL ? "" : leg->source_id, table->span);
}

static bool find_rival(const SinkHelp *help, const SinkTable *table, const GArray *keys, Rival *rival,
                       GError **error) {
    return rivals_find(((const Help *)help)->definition, table, keys, rival, error);
}

static bool lists_filters(const Pb__Config *config) {
    return config != NULL && config->n_event_filters > 0;
}

static bool has_filters(const Pb__Changefeed *definition) {
    bool has = lists_filters(definition->config);
    for (size_t i = 0; definition->leg != NULL && i < definition->leg->n_sources; i++)
        has |= lists_filters(definition->leg->sources[i]->config);
    return has;
}

SinkHelp *sink_help_attach(Feed *feed) {
    Help *help = g_new(Help, 1);
    *help = (Help){{has_filters(feed->definition), adds_column, make_filter, name_shard, find_rival},
                   feed->definition,
                   feed->row_rules};
    feed->sink->help = &help->help;
    return &help->help;
}

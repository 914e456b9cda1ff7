#include "appliance/collector/online_change.h"

#include "appliance/rules/online_ddl.h"
#include "proto/span.h"

struct OnlineChange {
    HelperTables *helpers;
    HelperNames *names; /* NULL while online-ddl is off. */
};

static void flag_span(const Feed *feed, const char *name) {
    Span *span = g_hash_table_lookup(feed->spans, name);
    if (span != NULL)
        span->may_be_helper = online_change_knows(feed, name);
}

/* New rules for names are how an operator says that a presumed shadow is an ordinary table. */
static bool is_disowned(const OnlineChange *online, const Pb__HelperTable *helper) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    g_autofree char *real = NULL;
    return helper->kind == PB__HELPER_TABLE__KIND__PRESUMED &&
           (online->names == NULL || !span_split(helper->span, &database, &table) ||
            helper_names_classify(online->names, table, &real) != HELPER_SHADOW);
}

void online_change_restore(Feed *feed) {
    const Pb__Config *config = feed->definition->config;
    bool is_on = config != NULL && config->online_ddl;
    if (!is_on && feed->checkpoint->online_ddl.len == 0)
        return;
    GError *error = NULL;
    g_autoptr(HelperTables) helpers = helper_tables_new(feed->checkpoint, &error);
    HelperNames *names = helpers != NULL && is_on ? helper_names_new(config, &error) : NULL;
    if (error != NULL) {
        feed_end(feed, error);
        return;
    }
    feed->online = g_new(OnlineChange, 1);
    *feed->online = (OnlineChange){g_steal_pointer(&helpers), names};
    g_autoptr(GPtrArray) restored = helper_tables_list(feed->online->helpers, POSITION_MAX);
    for (guint i = 0; i < restored->len; i++) {
        const Pb__HelperTable *helper = restored->pdata[i];
        if (is_disowned(feed->online, helper))
            helper_tables_remove(feed->online->helpers, helper->span, (Position){0, 0});
        flag_span(feed, helper->span);
    }
    g_autoptr(Pb__Mark) saved = feed->checkpoint;
    feed->checkpoint = online_change_carry(saved, NULL);
}

void online_change_clear(Feed *feed) {
    if (feed->online == NULL)
        return;
    helper_tables_free(feed->online->helpers);
    helper_names_free(feed->online->names);
    g_free(feed->online);
}

GPtrArray *online_change_translate(Feed *feed, Position position, Pb__Ddl *ddl, GError **refusal) {
    if (feed->online == NULL) {
        GPtrArray *same = g_ptr_array_new_with_free_func(message_free);
        g_ptr_array_add(same, ddl);
        return same;
    }
    const Pb__Leg *leg = feed->definition->leg;
    OnlineContext context = {.helpers = feed->online->helpers,
                             .names = feed->online->names,
                             .rules = coverage_rules(feed->coverage),
                             .has_many_sources = leg != NULL && leg->n_source_ids > 1,
                             .keeps_tables = sink_keeps_tables(feed->sink)};
    GPtrArray *statements = online_ddl_translate(&context, position, ddl, refusal);
    for (size_t i = 0; i < ddl->n_names; i++) {
        g_autofree char *name = span_name(ddl->names[i]->database, ddl->names[i]->table);
        flag_span(feed, name);
    }
    message_free(ddl);
    return statements;
}

bool online_change_knows(const Feed *feed, const char *span) {
    return feed->online != NULL && helper_tables_know(feed->online->helpers, span);
}

bool online_change_wants_row(Feed *feed, const Span *span, Position position) {
    GError *error = NULL;
    bool is_wanted = online_ddl_wants_row(feed->online->helpers, span->table.span, position, &error);
    if (error != NULL)
        feed_end(feed, error);
    return is_wanted;
}

static Pb__Mark *copy_with_state(const Pb__Mark *mark, Slice state) {
    Pb__Mark copy = *mark;
    copy.online_ddl = field_of_slice(state);
    return message_copy(&copy);
}

Pb__Mark *online_change_mark(Feed *feed, const Pb__Mark *mark) {
    g_auto(Buffer) state = {0};
    if (feed->online != NULL)
        helper_tables_pass(feed->online->helpers, mark->ts, &state);
    return copy_with_state(mark, buffer_slice(&state));
}

Pb__Mark *online_change_carry(const Pb__Mark *mark, const Pb__Mark *other) {
    return copy_with_state(mark, other == NULL ? slice_of(NULL, 0) : slice_of_field(other->online_ddl));
}

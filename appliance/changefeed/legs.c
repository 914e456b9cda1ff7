#include "appliance/changefeed/legs.h"

#include "appliance/sources/source.h"
#include "shm/ledger.h"

enum {
    SOURCE_ID_BYTES_MAX = 32
};

bool legs_check_source_id(const char *name, const char *id, GError **error) {
    if (strlen(id) <= SOURCE_ID_BYTES_MAX &&
        g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9_.:-]*\\z", id, G_REGEX_RAW, 0))
        return true;
    int shown = (int)MIN(strcspn(id, "/"), 100); /* It may be a misplaced URI, with its password. */
    return fail(error,
                "%s cannot be \"%.*s\"\nhint: Use up to %d letters, digits and the signs _ . : -, and begin "
                "with a letter or digit.",
                name, shown, id, SOURCE_ID_BYTES_MAX);
}

Pb__Source *legs_find_source(const Pb__Changefeed *whole, const char *id) {
    for (size_t i = 0; i < whole->n_sources; i++) {
        if (g_str_equal(whole->sources[i]->id, id))
            return whole->sources[i];
    }
    return NULL;
}

static bool check_source(const Pb__Changefeed *whole, const Pb__Source *source, GError **error) {
    if (!legs_check_source_id("a source's id", source->id, error))
        return false;
    if (legs_find_source(whole, source->id) != source)
        return fail(error, "two sources have the id %s\nhint: Give each its own.", source->id);
    if (strlen(whole->id) + strlen(LEG_ID_SEPARATOR) + strlen(source->id) > DEFINITION_ID_BYTES_MAX)
        return fail(error,
                    "the ids of the changefeed and of its source %s are too long together\nhint: Keep them "
                    "under %d characters.",
                    source->id, DEFINITION_ID_BYTES_MAX);
    if (source_validate(source->uri, source->start_at, error))
        return true;
    g_prefix_error(error, "source %s: ", source->id);
    return false;
}

/* A sink of files gives each source a folder of its own. */
static bool takes_many_sources(const char *sink_uri) {
    const char *scheme = g_uri_peek_scheme(sink_uri);
    return scheme == NULL || !(g_str_has_prefix(scheme, "kafka") || g_str_equal(scheme, "stdout"));
}

bool legs_check(const Pb__Changefeed *whole, GError **error) {
    if (whole->n_sources > LEDGER_FEEDS_MAX)
        return fail(error, "there are %zu sources\nhint: Give at most %d.", whole->n_sources,
                    LEDGER_FEEDS_MAX);
    for (size_t i = 0; i < whole->n_sources; i++) {
        if (!check_source(whole, whole->sources[i], error))
            return false;
    }
    if (whole->n_sources > 0 && whole->target_ts != 0)
        return fail(error,
                    "a changefeed with named sources cannot have a target ts, since each source has a ts "
                    "of its own\nhint: Leave it out, and pause the changefeed or use --until-caught-up.");
    if (whole->n_sources > 1 && !takes_many_sources(whole->sink_uri))
        return fail(error,
                    "a stream of messages cannot have several sources: the ts and watermarks of different "
                    "servers cannot be compared\nhint: Create a changefeed for each source, each with a "
                    "topic of its own.");
    return true;
}

Pb__Changefeed *leg_definition(const Pb__Changefeed *whole, size_t number) {
    const Pb__Source *source = whole->sources[number];
    g_autofree char *id = g_strconcat(whole->id, LEG_ID_SEPARATOR, source->id, NULL);
    g_autofree char **source_ids = g_new(char *, whole->n_sources);
    for (size_t i = 0; i < whole->n_sources; i++)
        source_ids[i] = whole->sources[i]->id;
    Pb__Leg leg = PB__LEG__INIT;
    leg.changefeed_id = whole->id;
    leg.source_id = source->id;
    leg.source_ids = source_ids;
    leg.n_source_ids = whole->n_sources;

    Pb__Changefeed definition = *whole;
    definition.id = id;
    definition.leg = &leg;
    definition.n_sources = 0;
    definition.source_uri = source->uri;
    definition.start_at = source->start_at;
    if (source->start_at[0] != '\0')
        definition.mode = PB__CHANGEFEED__MODE__INCREMENTAL;
    if (definition.memory_quota == 0 && whole->config != NULL)
        definition.memory_quota = whole->config->memory_quota;
    if (source->config != NULL)
        definition.config = source->config;
    return message_copy(&definition);
}

bool legs_check_sinks(const Pb__Changefeed *whole, const char *data_dir, GPtrArray *warnings,
                      GError **error) {
    if (whole->n_sources == 0)
        return definition_check_sink(whole, data_dir, warnings, error);
    for (size_t number = 0; number < whole->n_sources; number++) {
        g_autoptr(Pb__Changefeed) leg = leg_definition(whole, number);
        g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);
        if (!definition_check_sink(leg, data_dir, own, error))
            return false;
        for (guint i = 0; i < own->len; i++) {
            if (!g_ptr_array_find_with_equal_func(warnings, own->pdata[i], g_str_equal, NULL))
                g_ptr_array_add(warnings, g_strdup(own->pdata[i]));
        }
    }
    return true;
}

GPtrArray *legs_complete(const Pb__Changefeed *whole, const Pb__Settings *settings) {
    GPtrArray *all = g_ptr_array_new_with_free_func(message_free);
    if (whole->n_sources == 0)
        g_ptr_array_add(all, definition_complete(whole, settings));
    for (size_t i = 0; i < whole->n_sources; i++) {
        g_autoptr(Pb__Changefeed) leg = leg_definition(whole, i);
        g_ptr_array_add(all, definition_complete(leg, settings));
    }
    return all;
}

bool leg_has_fellow(const Pb__Leg *leg, const char *source_id) {
    for (size_t i = 0; leg != NULL && i < leg->n_source_ids; i++) {
        if (g_str_equal(leg->source_ids[i], source_id))
            return true;
    }
    return false;
}

bool leg_name_in_error(const Pb__Changefeed *definition, GError **error) {
    if (definition->leg != NULL)
        g_prefix_error(error, "source %s: ", definition->leg->source_id);
    return false;
}

char *leg_name_in_text(const Pb__Changefeed *definition, const char *text) {
    if (definition->leg == NULL)
        return g_strdup(text);
    return g_strdup_printf("source %s: %s", definition->leg->source_id, text);
}

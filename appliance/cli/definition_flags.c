#include "appliance/cli/definition_flags.h"

#include "appliance/cli/options.h"
#include "appliance/config/config.h"
#include "appliance/config/task.h"

/* The ID of "ID=VALUE", which the caller frees, or NULL. A URI's own "=" comes after its "/". */
static char *id_in(const char *text, const char **value) {
    size_t size = strcspn(text, "=/");
    *value = text[size] == '=' ? text + size + 1 : text;
    return text[size] == '=' ? g_strndup(text, size) : NULL;
}

static void add_source(Pb__Changefeed *definition, const char *id, const char *uri) {
    Pb__Source source = PB__SOURCE__INIT;
    source.id = (char *)id;
    source.uri = (char *)uri;
    definition->sources = g_renew(Pb__Source *, definition->sources, definition->n_sources + 1);
    definition->sources[definition->n_sources++] = message_copy(&source);
}

static bool read_sources(Pb__Changefeed *definition, char **texts, GError **error) {
    for (char **text = texts; text != NULL && *text != NULL; text++) {
        const char *uri = NULL;
        g_autofree char *id = id_in(*text, &uri);
        if (id == NULL && texts[1] != NULL)
            return fail(error, "one of several --source has no id\nhint: Write each as --source ID=URI.");
        if (id != NULL && !legs_check_source_id("the id in --source ID=URI", id, error))
            return false;
        if (id != NULL && legs_find_source(definition, id) != NULL)
            return fail(error, "two sources have the id %s\nhint: Give each its own.", id);
        if (id == NULL)
            field_set_text(&definition->source_uri, uri);
        else
            add_source(definition, id, uri);
    }
    return true;
}

static bool read_start_at(Pb__Changefeed *definition, const char *text, GError **error) {
    const char *position = NULL;
    g_autofree char *id = id_in(text, &position);
    g_autofree char *stripped = g_strstrip(g_strdup(position));
    if (definition->n_sources == 0) {
        field_set_text(&definition->start_at, id == NULL ? stripped : text);
        return true;
    }
    Pb__Source *source = id == NULL ? NULL : legs_find_source(definition, id);
    if (source == NULL)
        return fail(error,
                    "--start-at %.200s names none of the sources\nhint: Write it as --start-at ID=WHERE.",
                    text);
    field_set_text(&source->start_at, stripped);
    return true;
}

static Pb__Changefeed *read_plain_flags(const DefinitionFlags *flags, GPtrArray *warnings, GError **error) {
    static const Pb__Changefeed blank = PB__CHANGEFEED__INIT;
    g_autoptr(Pb__Changefeed) definition = message_copy(&blank);
    if (flags->source_configs != NULL) {
        fail(error, "--source-config was given without --task\nhint: Give DM's task file too.");
        return NULL;
    }
    if (!read_sources(definition, flags->sources, error))
        return NULL;
    for (char **text = flags->start_ats; text != NULL && *text != NULL; text++) {
        if (!read_start_at(definition, *text, error))
            return NULL;
    }
    if (flags->config != NULL &&
        (definition->config = config_read_file(flags->config, warnings, error)) == NULL)
        return NULL;
    return g_steal_pointer(&definition);
}

static Pb__Changefeed *read_task(const DefinitionFlags *flags, GPtrArray *warnings, GError **error) {
    if (flags->sources != NULL || flags->start_ats != NULL || flags->config != NULL) {
        fail(error,
             "--task was given with --source, --start-at or --config\nhint: Leave those out: DM's files "
             "say all that.");
        return NULL;
    }
    if (flags->source_configs == NULL) {
        fail(error, "--task was given without --source-config\nhint: Give it once for each source's file.");
        return NULL;
    }
    return config_read_task(flags->task, (const char *const *)flags->source_configs, warnings, error);
}

Pb__Changefeed *definition_flags_read(const DefinitionFlags *flags, GPtrArray *warnings, GError **error) {
    g_autoptr(Pb__Changefeed) definition =
        flags->task == NULL ? read_plain_flags(flags, warnings, error) : read_task(flags, warnings, error);
    if (definition == NULL || !options_mode(flags->mode, &definition->mode, error))
        return NULL;
    if (flags->sink_uri != NULL)
        field_set_text(&definition->sink_uri, flags->sink_uri);
    if (flags->changefeed_id != NULL)
        field_set_text(&definition->id, flags->changefeed_id);
    return g_steal_pointer(&definition);
}

/* ringfeed changefeed pause, resume, remove, skip and replace */
#include "appliance/cli/changefeed.h"
#include "appliance/cli/options.h"

#include <stdio.h>

static json_t *call(const ChangefeedCommand *command, const char *suffix, json_t *body, GError **error) {
    if (command->source_id != NULL)
        json_object_set_new(body, "source_id", json_string(command->source_id));
    return changefeed_call(command, "POST", suffix, body, error);
}

static bool post(const ChangefeedCommand *command, const char *suffix, json_t *body, GError **error) {
    g_autoptr(json_t) answer = call(command, suffix, body, error);
    return answer != NULL;
}

bool changefeed_pause(int argc, char **argv, GError **error) {
    static const ChangefeedUsage usage = {
        .summary = "Stops a changefeed, and answers once it writes no more.",
        .examples = "Examples:\n  ringfeed changefeed pause -c shop\n",
        .id_use = ID_AND_SOURCE,
    };
    ChangefeedCommand command;
    g_autoptr(json_t) body = json_object();
    return changefeed_parse(argc, argv, &usage, &command, error) && post(&command, "/pause", body, error);
}

static bool set_new_start(json_t *body, const char *ts_text, const char *start_at, GError **error) {
    if (ts_text != NULL && start_at != NULL)
        return fail(error, "both --overwrite-checkpoint-ts and --start-at were given\nhint: Keep one.");
    if (ts_text == NULL || g_str_equal(ts_text, "now"))
        return changefeed_set_text(body, "start_at", "--start-at", ts_text == NULL ? start_at : ts_text,
                                   error);
    uint64_t ts = 0;
    if (!options_ts("--overwrite-checkpoint-ts", ts_text, &ts, error))
        return false;
    json_object_set_new(body, "overwrite_checkpoint_ts", json_integer((json_int_t)ts));
    return true;
}

bool changefeed_resume(int argc, char **argv, GError **error) {
    g_autofree char *ts_text = NULL;
    g_autofree char *start_at = NULL;
    gboolean skips_confirmation = false;
    gboolean ignored = false;
    const GOptionEntry entries[] = {
        OPTION_TEXT("overwrite-checkpoint-ts", ts_text, "Go on after this ts instead, or from \"now\"", "TS"),
        OPTION_TEXT("start-at", start_at, "Go on from FILE:OFFSET or after a GTID set instead", "WHERE"),
        OPTION_SWITCH("no-confirm", skips_confirmation, "Ask no question"),
        {"verbose", 'v', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &ignored, "", NULL},
        {0},
    };
    const ChangefeedUsage usage = {
        .summary = "Lets a changefeed that is stopped, failed or finished go on from its checkpoint.",
        .examples = "Examples:\n  ringfeed changefeed resume -c shop\n",
        .id_use = ID_AND_SOURCE,
        .entries = entries,
    };
    ChangefeedCommand command;
    g_autoptr(json_t) body = json_object();
    if (!changefeed_parse(argc, argv, &usage, &command, error) ||
        !set_new_start(body, ts_text, start_at, error))
        return false;
    if (json_object_size(body) > 0 && !skips_confirmation &&
        !changefeed_confirm(
            "A later position loses changes, and an earlier one applies some twice. Overwrite "
            "the checkpoint?",
            error))
        return false;
    return post(&command, "/resume", body, error);
}

bool changefeed_remove(int argc, char **argv, GError **error) {
    static const ChangefeedUsage usage = {
        .summary = "Deletes a changefeed and its checkpoint. The rows that it wrote stay.",
        .examples = "Examples:\n  ringfeed changefeed remove -c shop\n",
        .id_use = ID_REQUIRED,
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    /* If this fails, the removal says why. */
    g_autoptr(json_t) info = changefeed_call(&command, "GET", "", NULL, NULL);
    g_autoptr(json_t) answer = changefeed_call(&command, "DELETE", "", NULL, error);
    if (answer == NULL)
        return false;
    if (json_is_null(answer))
        printf("Changefeed not found.\nID: %s\n", command.id);
    else
        printf("Changefeed remove successfully.\nID: %s\nCheckpointTs: %lld\nSinkURI: %s\n", command.id,
               json_number_at(info, "checkpoint_ts"), json_text_at(info, "sink_uri"));
    return true;
}

#define DDL_TS_OPTION(variable)                                                                              \
    OPTION_TEXT("ddl-ts", variable, "Only if the DDL that failed has this ts", "TS")

static const json_t *last_decision(const json_t *info) {
    const json_t *decisions = json_object_get(info, "ddl_overrides");
    return json_array_get(decisions, json_array_size(decisions) - 1);
}

/* The source whose decision is the latest, or else the changefeed. */
static const json_t *latest_to_decide(const json_t *info) {
    const json_t *sources = json_object_get(info, "sources");
    const json_t *latest = info;
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        if (strcmp(json_text_at(last_decision(source), "time"), json_text_at(last_decision(latest), "time")) >
            0)
            latest = source;
    }
    return latest;
}

/* Takes over `body`. */
static bool override_ddl(const ChangefeedCommand *command, const char *suffix, json_t *body,
                         const char *ts_text, GError **error) {
    g_autoptr(json_t) request = body;
    guint64 ts = 0;
    if (ts_text != NULL && !g_ascii_string_to_unsigned(ts_text, 10, 1, INT64_MAX, &ts, NULL))
        return fail(error, "--ddl-ts cannot be \"%s\"\nhint: Give the ts of the changefeed's failed_ddl.",
                    ts_text);
    if (ts != 0)
        json_object_set_new(request, "ddl_ts", json_integer((json_int_t)ts));
    g_autoptr(json_t) info = call(command, suffix, request, error);
    if (info == NULL)
        return false;
    const json_t *decider = latest_to_decide(info);
    printf("Changefeed resumed.\nID: %s\n", command->id);
    if (decider != info)
        printf("Source: %s\n", json_text_at(decider, "id"));
    changefeed_print("Record: ", last_decision(decider), JSON_COMPACT);
    return true;
}

bool changefeed_skip(int argc, char **argv, GError **error) {
    g_autofree char *ts_text = NULL;
    const ChangefeedUsage usage = {
        .summary = "Lets a changefeed that has failed at a DDL go on without it. `query` keeps the record.",
        .examples = "Examples:\n  ringfeed changefeed skip -c shop\n",
        .id_use = ID_AND_SOURCE,
        .entries = (GOptionEntry[]){DDL_TS_OPTION(ts_text), {0}},
    };
    ChangefeedCommand command;
    return changefeed_parse(argc, argv, &usage, &command, error) &&
           override_ddl(&command, "/skip", json_object(), ts_text, error);
}

bool changefeed_replace(int argc, char **argv, GError **error) {
    g_autofree char *ts_text = NULL;
    g_auto(GStrv) statements = NULL;
    const ChangefeedUsage usage = {
        .summary =
            "Lets a changefeed that has failed at a DDL run other statements in its place, and go on.\n"
            "`query` keeps the record.",
        .examples = "Examples:\n  ringfeed changefeed replace -c shop --sql 'ALTER TABLE shop.orders ADD "
                    "note TEXT'\n",
        .id_use = ID_AND_SOURCE,
        .entries = (GOptionEntry[]){{"sql", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &statements,
                                     "One statement, in the target's names; may be repeated", "SQL"},
                                    DDL_TS_OPTION(ts_text),
                                    {0}},
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    if (statements == NULL)
        return fail(error, "`ringfeed changefeed replace` needs --sql\nhint: To run nothing, use `ringfeed "
                           "changefeed skip`.");
    g_autoptr(json_t) list = json_array();
    for (char **statement = statements; *statement != NULL; statement++) {
        if (json_array_append_new(list, json_string(*statement)) != 0)
            return fail(error, "--sql is not UTF-8\nhint: Write other bytes as X'...'.");
    }
    return override_ddl(&command, "/replace", json_pack("{sO}", "statements", list), ts_text, error);
}

/* ringfeed changefeed */
#include "appliance/cli/changefeed.h"

#include "appliance/changefeed/legs.h"
#include "appliance/cli/client_flags.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/options.h"
#include "appliance/runtime/log.h"

#include <stdio.h>

enum {
    ANSWER_LIMIT_S = 180 /* Beyond what the coordinator waits for servers and for the collector. */
};

static const Command commands[] = {
    {"create", changefeed_create, "Check the servers, and start a changefeed"},
    {"list", changefeed_list, "List the changefeeds"},
    {"query", changefeed_query, "Show one changefeed"},
    {"update", changefeed_update, "Change one that is not running"},
    {"pause", changefeed_pause, "Stop its writing"},
    {"resume", changefeed_resume, "Let one go on that is stopped, failed or finished"},
    {"remove", changefeed_remove, "Delete it and its checkpoint"},
    {"skip", changefeed_skip, "Go on without the DDL that failed"},
    {"replace", changefeed_replace, "Go on with other statements in place of the DDL that failed"},
    {"tables", changefeed_tables, "Show which appliance of a cluster applies each table"},
    {"move-table", changefeed_move_table, "Move a table to another appliance"},
    {0},
};

bool changefeed_parse(int argc, char **argv, const ChangefeedUsage *usage, ChangefeedCommand *command,
                      GError **error) {
    static char *id;
    static char *keyspace;
    static char *source_id;
    static const GOptionEntry narrowing[] = {
        OPTION_TEXT("source-id", source_id, "Only this one of its sources", "ID"),
        {0},
    };
    static const GOptionEntry shared[] = {
        {"changefeed-id", 'c', 0, G_OPTION_ARG_FILENAME, &id, "The changefeed's name", "ID"},
        {"keyspace", 'k', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &keyspace, "", NULL},
        {0},
    };
    g_autofree GOptionEntry *entries = options_join((const GOptionEntry *[]){
        usage->id_use == ID_NONE ? shared + 1 : shared,
        usage->id_use == ID_AND_SOURCE ? narrowing : narrowing + 1, usage->entries, NULL});
    if (!client_flags_parse(argc, argv, entries, usage->summary, usage->examples, &command->client, error))
        return false;
    command->id = id;
    command->source_id = source_id;
    if (source_id != NULL && !legs_check_source_id("--source-id", source_id, error))
        return false;
    if (keyspace != NULL && !g_str_equal(keyspace, "default"))
        return fail(error, "there is only the keyspace \"default\"\nhint: Leave --keyspace out.");
    if (id == NULL && usage->id_use >= ID_REQUIRED)
        return fail(
            error,
            "`ringfeed %s` needs --changefeed-id\nhint: `ringfeed changefeed list --all` shows the ids.",
            argv[0]);
    return id == NULL || definition_check_id("--changefeed-id", id, error);
}

void changefeed_warn(const char *warning) {
    g_autofree char *text = g_strdup(warning);
    fprintf(stderr, "warning: %s\n", log_make_printable(text));
}

void changefeed_warn_of_all(const json_t *answer) {
    const json_t *warnings = json_object_get(answer, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        if (json_is_string(json_array_get(warnings, i)))
            changefeed_warn(json_string_value(json_array_get(warnings, i)));
    }
}

json_t *changefeed_call(const ChangefeedCommand *command, const char *method, const char *suffix,
                        const json_t *body, GError **error) {
    g_autofree char *target = command->id == NULL
                                  ? g_strconcat("/api/v2/changefeeds", suffix, NULL)
                                  : g_strconcat("/api/v2/changefeeds/", command->id, suffix, NULL);
    json_t *answer = api_client_call(&command->client, method, target, body, ANSWER_LIMIT_S, error);
    changefeed_warn_of_all(answer);
    json_object_del(answer, "warnings");
    return answer;
}

bool changefeed_set_text(json_t *body, const char *name, const char *flag, const char *text, GError **error) {
    return text == NULL || json_object_set_new(body, name, json_string(text)) == 0 ||
           fail(error, "%s is not UTF-8\nhint: In a URI, write other bytes as %%XX.", flag);
}

bool changefeed_confirm(const char *question, GError **error) {
    fflush(stdout);
    fprintf(stderr, "%s [Y/N]\n", question);
    char answer[16] = "";
    bool has_answer = fgets(answer, sizeof answer, stdin) != NULL;
    g_strstrip(answer);
    if (has_answer && (g_ascii_strcasecmp(answer, "y") == 0 || g_ascii_strcasecmp(answer, "yes") == 0))
        return true;
    return fail(error, "nothing was changed\nhint: Answer Y, or give --no-confirm.");
}

void changefeed_print(const char *label, const json_t *json, size_t json_flags) {
    fputs(label, stdout);
    json_dumpf(json, stdout, json_flags | JSON_ENCODE_ANY);
    fputs("\n", stdout);
}

bool command_changefeed(int argc, char **argv, GError **error) {
    static const CommandGroup group = {
        .summary = "Adds and changes the changefeeds of a running `ringfeed serve`.",
        .examples =
            "  ringfeed changefeed create -c shop --source mysql://feed@db1/ --sink-uri mysql://feed@db2/\n"
            "  ringfeed changefeed list\n",
        .commands = commands,
    };
    return commands_run_group(&group, argc, argv, error);
}

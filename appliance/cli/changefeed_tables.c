/* ringfeed changefeed tables, and move-table */
#include "appliance/cli/changefeed.h"
#include "appliance/cli/options.h"

static void add_parameter(GString *target, const char *name, const char *value) {
    if (value == NULL)
        return;
    g_string_append_printf(target, "%c%s=", strchr(target->str, '?') == NULL ? '?' : '&', name);
    g_string_append_uri_escaped(target, value, NULL, false);
}

bool changefeed_tables(int argc, char **argv, GError **error) {
    static const ChangefeedUsage usage = {
        .summary = "Lists as JSON which appliance of a cluster applies each table of a changefeed that has\n"
                   "enable-table-across-nodes.",
        .examples = "Examples:\n  ringfeed changefeed tables -c shop\n",
        .id_use = ID_AND_SOURCE,
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    g_autoptr(GString) target = g_string_new("/tables");
    add_parameter(target, "source_id", command.source_id);
    g_autoptr(json_t) answer = changefeed_call(&command, "GET", target->str, NULL, error);
    if (answer != NULL)
        changefeed_print("", json_object_get(answer, "items"), JSON_INDENT(2) | JSON_ENSURE_ASCII);
    return answer != NULL;
}

static bool move(const ChangefeedCommand *command, const char *table, const char *appliance, GError **error) {
    g_autoptr(GString) target = g_string_new("/move_table");
    add_parameter(target, "table", table);
    add_parameter(target, "targetNodeID", appliance);
    add_parameter(target, "source_id", command->source_id);
    g_autoptr(json_t) answer = changefeed_call(command, "POST", target->str, NULL, error);
    if (answer == NULL)
        return false;
    g_autoptr(json_t) outcome =
        json_pack("{sb ss sO?}", "success", true, "error", "", "tables", json_object_get(answer, "items"));
    changefeed_print("", outcome, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    return true;
}

bool changefeed_move_table(int argc, char **argv, GError **error) {
    g_autofree char *table = NULL;
    g_autofree char *appliance = NULL;
    gboolean ignored = false;
    const GOptionEntry entries[] = {
        {"table", 't', 0, G_OPTION_ARG_FILENAME, &table, "Its name on the source", "DB.TABLE"},
        {"target-node-id", 'd', 0, G_OPTION_ARG_FILENAME, &appliance,
         "From `ringfeed capture list`, or `any` to leave it to balancing", "ID"},
        {"wait", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &ignored, "", NULL},
        {0},
    };
    const ChangefeedUsage usage = {
        .summary =
            "Moves a table to another appliance of the cluster, and answers once it replicates there.\n"
            "Tables that are applied in one order with it go along.",
        .examples = "Examples:\n  ringfeed changefeed move-table -c shop -t shop.orders -d APPLIANCE_ID\n",
        .id_use = ID_AND_SOURCE,
        .entries = entries,
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    if (table == NULL || appliance == NULL)
        return fail(error,
                    "`ringfeed changefeed move-table` needs --table and --target-node-id\nhint: `ringfeed "
                    "changefeed tables` and `ringfeed capture list` show both.");
    return move(&command, table, appliance, error);
}

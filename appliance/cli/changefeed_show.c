/* ringfeed changefeed list, and query. TiCDC's commands name some fields otherwise than its API does. */
#include "appliance/cli/changefeed.h"

static json_t *member(const json_t *object, const char *name) {
    json_t *value = json_object_get(object, name);
    return value == NULL ? json_null() : value;
}

bool changefeed_list(int argc, char **argv, GError **error) {
    gboolean wants_all = false;
    const ChangefeedUsage usage = {
        .summary = "Lists the changefeeds as JSON, each with its state, checkpoint and error.",
        .examples = "Examples:\n  ringfeed changefeed list --all\n",
        .entries =
            (GOptionEntry[]){{"all", 'a', 0, G_OPTION_ARG_NONE, &wants_all, "Finished ones too", NULL}, {0}},
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    g_autoptr(json_t) answer = changefeed_call(&command, "GET", wants_all ? "?state=all" : "", NULL, error);
    if (answer == NULL)
        return false;
    const json_t *items = json_object_get(answer, "items");
    g_autoptr(json_t) list = json_array();
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        json_t *summary =
            json_pack("{sO sO sO sO}", "state", member(item, "state"), "tso", member(item, "checkpoint_tso"),
                      "checkpoint", member(item, "checkpoint_time"), "error", member(item, "error"));
        json_array_append_new(list, json_pack("{sO sO so}", "id", member(item, "id"), "keyspace",
                                              member(item, "keyspace"), "summary", summary));
    }
    changefeed_print("", list, JSON_INDENT(2));
    return true;
}

static json_t *simplify(const json_t *info) {
    static const char *const names[] = {"upstream_id",     "id",   "keyspace", "state", "checkpoint_tso",
                                        "checkpoint_time", "error"};
    json_t *simple = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        json_object_set(simple, names[i], member(info, names[i]));
    return simple;
}

bool changefeed_query(int argc, char **argv, GError **error) {
    gboolean is_simple = false;
    const ChangefeedUsage usage = {
        .summary =
            "Shows a changefeed as JSON: its definition, state, checkpoint, error, and the DDL that was\n"
            "skipped or replaced.",
        .examples = "Examples:\n  ringfeed changefeed query -c shop\n",
        .id_use = ID_REQUIRED,
        .entries = (GOptionEntry[]){{"simple", 's', 0, G_OPTION_ARG_NONE, &is_simple,
                                     "Only the state, the checkpoint and the error", NULL},
                                    {0}},
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    g_autoptr(json_t) info = changefeed_call(&command, "GET", "", NULL, error);
    if (info == NULL)
        return false;
    json_object_set(info, "checkpoint_tso", member(info, "checkpoint_ts"));
    json_object_del(info, "checkpoint_ts");
    json_object_set(info, "error", member(info, "error"));
    g_autoptr(json_t) shown = is_simple ? simplify(info) : json_incref(info);
    changefeed_print("", shown, JSON_INDENT(2));
    return true;
}

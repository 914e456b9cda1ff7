/* ringfeed shard-lock list, and unlock */
#include "appliance/cli/changefeed.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/options.h"
#include "appliance/cli/terminal_text.h"

#include <stdio.h>

static bool add_locks(const ApiClient *client, const char *id, json_t *locks, GError **error) {
    ChangefeedCommand command = {.client = *client, .id = (char *)id};
    g_autoptr(json_t) answer = changefeed_call(&command, "GET", "/shard_locks", NULL, error);
    if (answer != NULL)
        json_array_extend(locks, json_object_get(answer, "items"));
    return answer != NULL;
}

/* Of the command's changefeed, or else of all. */
static json_t *read_locks(const ChangefeedCommand *command, GError **error) {
    g_autoptr(json_t) locks = json_array();
    if (command->id != NULL)
        return add_locks(&command->client, command->id, locks, error) ? g_steal_pointer(&locks) : NULL;
    g_autoptr(json_t) list = changefeed_call(command, "GET", "", NULL, error);
    const json_t *items = json_object_get(list, "items");
    for (size_t i = 0; i < json_array_size(items); i++) {
        if (!add_locks(&command->client, json_text_at(json_array_get(items, i), "id"), locks, error))
            return NULL;
    }
    return list == NULL ? NULL : g_steal_pointer(&locks);
}

static void print_field(const char *label, const char *text) {
    g_autofree char *safe = terminal_safe(text);
    printf("  %-11s %s\n", label, safe);
}

static void print_shards(const char *label, const json_t *shards) {
    for (size_t i = 0; i < json_array_size(shards); i++) {
        const char *source = json_text_at(json_array_get(shards, i), "source");
        const char *table = json_text_at(json_array_get(shards, i), "table");
        g_autofree char *name = g_strconcat(source, source[0] == '\0' ? "" : ": ",
                                            table[0] == '\0' ? "(not yet read that far)" : table, NULL);
        print_field(i == 0 ? label : "", name);
    }
}

static void print_lock(const json_t *lock) {
    g_autofree char *id = terminal_safe(json_text_at(lock, "id"));
    printf("Lock %s\n", id);
    print_field("changefeed", json_text_at(lock, "changefeed_id"));
    print_field("target", json_text_at(lock, "target"));
    print_field("statement", json_text_at(lock, "statement"));
    print_field("open since", json_text_at(lock, "open_time"));
    print_field("rows", json_is_true(json_object_get(lock, "holds_rows")) ? "those of the arrived shards wait"
                                                                          : "all flow");
    print_shards("arrived", json_object_get(lock, "arrived"));
    print_shards("awaited", json_object_get(lock, "awaited"));
    if (json_text_at(lock, "forced")[0] != '\0')
        print_field("forced", json_text_at(lock, "forced"));
}

static bool list(int argc, char **argv, GError **error) {
    gboolean as_json = false;
    const ChangefeedUsage usage = {
        .summary =
            "Lists the open shard locks of one changefeed or of all, with the shards that each awaits.",
        .examples = "Examples:\n  ringfeed shard-lock list\n",
        .id_use = ID_OPTIONAL,
        .entries = (GOptionEntry[]){OPTION_SWITCH("json", as_json, "Print JSON instead of text"), {0}},
    };
    ChangefeedCommand command;
    g_autoptr(json_t) locks =
        changefeed_parse(argc, argv, &usage, &command, error) ? read_locks(&command, error) : NULL;
    if (locks == NULL)
        return false;
    if (as_json) {
        changefeed_print("", locks, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        return true;
    }
    if (json_array_size(locks) == 0)
        puts("No shard lock is open.");
    for (size_t i = 0; i < json_array_size(locks); i++) {
        fputs(i == 0 ? "" : "\n", stdout);
        print_lock(json_array_get(locks, i));
    }
    return true;
}

static const json_t *find_lock(const json_t *locks, const char *lock_id, GError **error) {
    const json_t *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(locks); i++) {
        if (g_str_equal(json_text_at(json_array_get(locks, i), "id"), lock_id)) {
            found = json_array_get(locks, i);
            count++;
        }
    }
    if (count == 0)
        fail(error, "no shard lock \"%.200s\" is open\nhint: `ringfeed shard-lock list` shows them.",
             lock_id);
    else if (count > 1)
        fail(error, "several changefeeds have a lock %.200s\nhint: Give --changefeed-id.", lock_id);
    return count == 1 ? found : NULL;
}

static bool force(ChangefeedCommand *command, const char *lock_id, const char *action, GError **error) {
    g_autoptr(json_t) locks = read_locks(command, error);
    const json_t *lock = locks == NULL ? NULL : find_lock(locks, lock_id, error);
    if (lock == NULL)
        return false;
    command->id = (char *)json_text_at(lock, "changefeed_id");
    g_autoptr(json_t) body = json_pack("{ss ss}", "lock_id", lock_id, "action", action);
    g_autoptr(json_t) answer = changefeed_call(command, "POST", "/shard_locks/unlock", body, error);
    if (answer == NULL)
        return false;
    print_lock(lock);
    printf("\nThe lock is forced, and its statement is to be %s.\n",
           g_str_equal(action, "exec") ? "run" : "skipped");
    return true;
}

static bool unlock(int argc, char **argv, GError **error) {
    g_autofree char *lock_id = NULL;
    g_autofree char *action = NULL;
    const ChangefeedUsage usage = {
        .summary =
            "Stops a shard lock from waiting for the shards that have not arrived. A shard whose rows\n"
            "then no longer fit the target's table stops the changefeed.",
        .examples = "Examples:\n  ringfeed shard-lock unlock --lock-id 1767225600000000 --action exec\n",
        .id_use = ID_OPTIONAL,
        .entries = (GOptionEntry[]){OPTION_TEXT("lock-id", lock_id, "From `ringfeed shard-lock list`", "ID"),
                                    OPTION_TEXT("action", action,
                                                "exec: run the lock's statement on the target; skip: do not",
                                                "ACTION"),
                                    {0}},
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    if (lock_id == NULL || (g_strcmp0(action, "exec") != 0 && g_strcmp0(action, "skip") != 0))
        return fail(error,
                    "`ringfeed shard-lock unlock` needs --lock-id, and --action exec or skip\nhint: See "
                    "`ringfeed shard-lock unlock --help`.");
    return force(&command, lock_id, action, error);
}

bool command_shard_lock(int argc, char **argv, GError **error) {
    static const Command commands[] = {
        {"list", list, "List the open locks, and the shards that they await"},
        {"unlock", unlock, "Force one"},
        {0},
    };
    static const CommandGroup group = {
        .summary = "Shows and forces the locks in which a merged table's DDL waits for all its shards.",
        .examples = "  ringfeed shard-lock list\n",
        .commands = commands,
    };
    return commands_run_group(&group, argc, argv, error);
}

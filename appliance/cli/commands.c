#include "appliance/cli/commands.h"

const Command *commands_find(const Command *commands, const char *name) {
    for (const Command *command = commands; command->name != NULL; command++) {
        if (g_str_equal(name, command->name))
            return command;
    }
    return NULL;
}

void commands_print(const Command *commands, FILE *out) {
    fputs("Commands:\n", out);
    for (const Command *command = commands; command->name != NULL; command++) {
        if (command->help != NULL)
            fprintf(out, "  %-11s %s\n", command->name, command->help);
    }
}

bool commands_asks_for_help(const char *word) {
    return g_str_equal(word, "--help") || g_str_equal(word, "-h") || g_str_equal(word, "help");
}

static void print_group_help(const CommandGroup *group, const char *name) {
    printf("%s\n\nUsage: ringfeed %s COMMAND [OPTION...]\n\n", group->summary, name);
    commands_print(group->commands, stdout);
    printf("\nExamples:\n%s\n`ringfeed %s COMMAND --help` lists a command's options.\n", group->examples,
           name);
}

bool commands_run_group(const CommandGroup *group, int argc, char **argv, GError **error) {
    if (argc > 1 && commands_asks_for_help(argv[1])) {
        print_group_help(group, argv[0]);
        return true;
    }
    const Command *command = argc > 1 ? commands_find(group->commands, argv[1]) : NULL;
    if (command == NULL)
        return fail(error,
                    "`ringfeed %s` needs a command next, such as %s or %s\nhint: See `ringfeed %s --help`.",
                    argv[0], group->commands[0].name, group->commands[1].name, argv[0]);
    g_autofree char *name = g_strconcat(argv[0], " ", command->name, NULL);
    argv[1] = name;
    return command->run(argc - 1, argv + 1, error);
}

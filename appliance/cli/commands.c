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

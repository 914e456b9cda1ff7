/* The subcommands. Each gets the arguments from its own name on. Only main prints an error. */
#pragma once

#include "proto/error.h"

#include <stdio.h>

typedef struct {
    const char *name;
    bool (*run)(int argc, char **argv, GError **error);
    const char *help; /* NULL hides it. */
} Command;

/* A table of commands ends with a zeroed one. */
const Command *commands_find(const Command *commands, const char *name);
void commands_print(const Command *commands, FILE *out);
bool commands_asks_for_help(const char *word);

/* A command that has commands of its own. */
typedef struct {
    const char *summary;
    const char *examples;
    const Command *commands;
} CommandGroup;

bool commands_run_group(const CommandGroup *group, int argc, char **argv, GError **error);

bool command_run(int argc, char **argv, GError **error);
bool command_serve(int argc, char **argv, GError **error);
bool command_changefeed(int argc, char **argv, GError **error);
bool command_shard_lock(int argc, char **argv, GError **error);
bool command_capture(int argc, char **argv, GError **error);
bool command_status(int argc, char **argv, GError **error);
bool command_diagnose(int argc, char **argv, GError **error);
bool command_top(int argc, char **argv, GError **error);
bool command_check(int argc, char **argv, GError **error);
bool command_verify(int argc, char **argv, GError **error);
bool command_cutover(int argc, char **argv, GError **error);
bool command_redo(int argc, char **argv, GError **error);
/* Not for users: how the supervisor starts its children. */
bool command_role(int argc, char **argv, GError **error);

/* The subcommands. Each gets the arguments from its own name on. Only main prints an error. */
#pragma once

#include "proto/error.h"

bool command_run(int argc, char **argv, GError **error);
bool command_serve(int argc, char **argv, GError **error);
bool command_status(int argc, char **argv, GError **error);
bool command_check(int argc, char **argv, GError **error);
bool command_verify(int argc, char **argv, GError **error);
bool command_cutover(int argc, char **argv, GError **error);
/* Not for users: how the supervisor starts its children. */
bool command_role(int argc, char **argv, GError **error);

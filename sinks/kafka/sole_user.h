/* Names that only one user in the process may have at a time. Any thread may call. */
#pragma once

#include <stdbool.h>

/* False if the name is taken. */
bool sole_user_enter(const char *name);
void sole_user_leave(const char *name);

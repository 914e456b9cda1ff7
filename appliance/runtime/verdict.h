/* How a role tells the supervisor that the whole appliance should end: one datagram on an inherited socket,
 * holding the exit status and the last words. */
#pragma once

#include <stdbool.h>

void verdict_send(int fd, int status, const char *last_words);
/* Never blocks. The caller frees *last_words. */
bool verdict_receive(int fd, int *status, char **last_words);

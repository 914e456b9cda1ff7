/* Which CPUs each role runs on. */
#pragma once

#include "proto/error.h"
#include "shm/role.h"

#include <sched.h>

typedef struct {
    cpu_set_t cpus[ROLE_COUNT]; /* Empty for a role that runs wherever the supervisor may. */
} Pinning;

/* Reads a list such as "puller=1,collector=2-3,6", or "" for none. */
bool pinning_parse(Pinning *pinning, const char *text, GError **error);
/* Fails if the kernel would not let this process use one of the CPUs. */
bool pinning_check(const Pinning *pinning, GError **error);
/* Pins the calling thread, and so every thread that it starts. Sets errno if it fails. */
bool pinning_apply(const Pinning *pinning, Role role);

#pragma once

/* The processes that the supervisor starts. */
typedef enum {
    ROLE_PULLER,
    ROLE_STORE,
    ROLE_BROKER,
    ROLE_COLLECTOR,
    ROLE_MEMCTL,
    ROLE_COORDINATOR,
    ROLE_COUNT,
} Role;

static inline const char *role_name(Role role) {
    static const char *const names[ROLE_COUNT] = {"puller",    "store",  "broker",
                                                  "collector", "memctl", "coordinator"};
    return names[role];
}

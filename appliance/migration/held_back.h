/* The triggers and events that the sink holds back, because their effects are in the binlog. */
#pragma once

#include "appliance/rules/table_rules.h"
#include "proto/message.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    const char *keyword; /* "TRIGGER" or "EVENT" */
    char *database;
    char *name;
    char *span;
    char *target_database;
    char *target_span;
    char *firing; /* A trigger's time, operation and target table. Those alike fire in the list's order. */
    char *body_digest;
    char *definer;
    bool is_enabled_event;
} HeldObject;

/* A new array of a server's HeldObjects: the triggers in firing order, then the events. With `rules`, which
 * may be NULL, only those that they want. */
GPtrArray *held_back_list(Db *db, const TableRules *rules, GError **error);

/* The statement that creates the object, and the session that it was created in. The caller frees it.
 * `disables` is for an enabled event. */
Pb__Ddl *held_back_definition(Db *source, const HeldObject *object, bool disables, GError **error);

/* What the checks share. Each adds its findings; one that returns false could not ask its server. */
#pragma once

#include "appliance/migration/check.h"
#include "appliance/migration/grants.h"

typedef struct {
    Db *db; /* NULL if there is none, or it cannot be reached. */
    Grants *grants;
    GHashTable *variables;
} CheckedServer;

typedef struct {
    const Endpoints *endpoints;
    CheckDepth depth;
    Findings *findings;
    CheckedServer source;
    CheckedServer target;
    bool may_resume; /* A checkpoint is stored, or the target cannot say. */
    bool will_copy;
} Check;

bool checked_server_open(CheckedServer *server, const DbAddress *address, GError **error);
void checked_server_close(CheckedServer *server);
/* A global variable among those that checked_server_open reads; "" if the server lacks it. */
const char *checked_variable(const CheckedServer *server, const char *name);
bool checked_variable_is(const CheckedServer *server, const char *name, const char *value);
/* "Run SET PERSIST name = value there", or what MariaDB needs instead. The caller frees it. */
char *checked_setting_remedy(const CheckedServer *server, const char *name, const char *value);

void check_source(Check *check);
/* `checkpoint` may be NULL. */
void check_cluster(Check *check, const Pb__Mark *checkpoint);
void check_target(Check *check);
/* These need both servers. */
bool check_servers_differ(Check *check, GError **error);
void check_servers_agree(Check *check);
bool check_target_tables(Check *check, GError **error);
bool check_column_positions(Check *check, GError **error);

Severity severity_of_misfit(const Check *check);
bool sees_all_tables(const Check *check);
bool check_config(Check *check, GError **error);
bool check_keyless_tables(Check *check, GError **error);
void check_disk(Check *check);
void check_hugepages(Check *check);

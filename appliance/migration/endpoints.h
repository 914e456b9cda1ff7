/* The two servers of a migration, and the appliance that runs between them, if one does. */
#pragma once

#include "appliance/rules/row_rules.h"
#include "appliance/rules/table_rules.h"
#include "sinks/mysql/client/db_address.h"

typedef struct {
    char *data_dir;
    char *changefeed_id;
    bool has_appliance;
    DbAddress *source;
    DbAddress *target; /* NULL if the sink is no server. */
    /* The changefeed's, and never NULL. */
    Pb__Config *config;
    TableRules *tables;
    RowRules *rows;
} Endpoints;

/* Asks no appliance. */
Endpoints *endpoints_new(const char *data_dir, const char *changefeed_id, const char *source_uri,
                         const char *sink_uri, GError **error);
/* Takes each URI that is NULL from the appliance in the data folder. One that is given may name another
 * account, but must name the appliance's server. */
Endpoints *endpoints_find(const char *data_dir, const char *changefeed_id, const char *source_uri,
                          const char *sink_uri, GError **error);
void endpoints_free(Endpoints *endpoints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoints, endpoints_free)

/* `config` may be NULL, and is copied. */
bool endpoints_set_config(Endpoints *endpoints, const Pb__Config *config, GError **error);
bool endpoints_require_target(const Endpoints *endpoints, GError **error);

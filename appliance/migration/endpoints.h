/* The two servers of a migration, and the appliance that runs between them, if one does. */
#pragma once

#include "appliance/rules/ddl_rules.h"
#include "appliance/rules/row_rules.h"
#include "appliance/rules/table_rules.h"
#include "sinks/mysql/client/db_address.h"

typedef struct {
    char *data_dir;
    char *changefeed_id;
    bool has_appliance; /* And it runs the changefeed. */
    bool is_served;     /* An appliance has the changefeed, running or not. */
    bool knows_config;  /* From an appliance, or from --config. */
    DbAddress *source;
    DbAddress *target; /* NULL if the sink is no server. */
    /* The changefeed's, and never NULL. */
    Pb__Config *config;
    TableRules *tables;
    RowRules *rows;
    DdlRules *ddls;
} Endpoints;

/* Asks no appliance. */
Endpoints *endpoints_new(const char *data_dir, const char *changefeed_id, const char *source_uri,
                         const char *sink_uri, GError **error);
/* What a command was given. All but the folder may be NULL. */
typedef struct {
    const char *data_dir;
    const char *changefeed_id;
    const char *source_uri;
    const char *sink_uri;
    const Pb__Config *config;
} EndpointChoice;

/* Takes what is not given from the appliance in the data folder. A URI that is given may name another
 * account, but must name the appliance's server; a configuration must be the appliance's. */
Endpoints *endpoints_find(const EndpointChoice *choice, GError **error);
void endpoints_free(Endpoints *endpoints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoints, endpoints_free)

/* `config` may be NULL, and is copied. */
bool endpoints_set_config(Endpoints *endpoints, const Pb__Config *config, GError **error);
/* Unless the configuration is known, takes the one that the changefeed has left in the target, if any. */
bool endpoints_recall_config(Endpoints *endpoints, GError **error);
/* Whether rules leave some of the source's tables out. */
bool endpoints_are_filtered(const Endpoints *endpoints);
bool endpoints_require_target(const Endpoints *endpoints, GError **error);

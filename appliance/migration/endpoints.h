/* The two servers of a migration or of one of its legs, and the appliance that runs between them, if one
 * does. */
#pragma once

#include "appliance/rules/ddl_rules.h"
#include "appliance/rules/row_rules.h"
#include "appliance/rules/table_rules.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    char *data_dir;
    char *changefeed_id; /* Of the leg, if it is one. */
    Pb__Leg *leg;        /* Else NULL. */
    bool has_appliance;  /* And it runs the changefeed. */
    bool is_served;      /* An appliance has the changefeed, running or not. */
    bool knows_config;   /* From an appliance, or from --config. */
    DbAddress *source;   /* NULL for a TiDB cluster, */
    char *cluster_uri;   /* which has this instead. */
    DbAddress *target;   /* NULL if the sink is no server. */
    /* The changefeed's, and never NULL. */
    Pb__Config *config;
    TableRules *tables;
    RowRules *rows;
    DdlRules *ddls;
    Pb__Mark *checkpoint; /* NULL unless it has been recalled. */
} Endpoints;

/* Asks no appliance. The definition is a leg's, or has no `sources`. */
Endpoints *endpoints_new(const char *data_dir, const Pb__Changefeed *definition, GError **error);
/* A new array with the Endpoints of each leg, or of the changefeed. What is empty in `given` is taken from
 * the appliance in the data folder. A URI that is given may name another account, but must name the
 * appliance's server; a configuration must be the appliance's. */
GPtrArray *endpoints_find(const char *data_dir, const Pb__Changefeed *given, GError **error);
/* An empty array that frees its Endpoints. */
GPtrArray *endpoints_array_new(void);
void endpoints_free(Endpoints *endpoints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoints, endpoints_free)

/* `config` may be NULL, and is copied. */
bool endpoints_set_config(Endpoints *endpoints, const Pb__Config *config, GError **error);
/* Unless the configuration is known, takes the one that the changefeed has left in the target, if any. */
bool endpoints_recall_config(Endpoints *endpoints, GError **error);
/* Takes the target's, if it can be read. It tells which tables serve an online schema change. */
void endpoints_recall_checkpoint(Endpoints *endpoints, Db *target);
/* Whether the target is to have this table of the source. */
bool endpoints_take_table(const Endpoints *endpoints, const char *span);
/* Whether rules leave some of the source's tables out. */
bool endpoints_are_filtered(const Endpoints *endpoints);
bool endpoints_require_target(const Endpoints *endpoints, GError **error);

/* Whether other sources go to the same target. */
static inline bool endpoints_have_fellows(const Endpoints *endpoints) {
    return endpoints->leg != NULL && endpoints->leg->n_source_ids > 1;
}

/* Puts "source ID: " in front for a leg. Returns false. */
bool endpoints_name_in_error(const Endpoints *endpoints, GError **error);

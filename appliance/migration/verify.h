/* Compares the target's tables with the source's, and repairs the rows that differ. */
#pragma once

#include "appliance/migration/endpoints.h"

typedef struct {
    const char *span;
    char *target_span;
    const char *source_id; /* NULL unless the table is one named source's. */
    unsigned shard_count;  /* 0 unless the table is merged. */
    const char *excuse;    /* Why it is not compared; else NULL. */
    unsigned cut_columns;
    bool is_gone; /* Dropped or renamed on both servers since it was listed. */
    uint64_t rows;
    uint64_t differing_rows;
    uint64_t repaired_rows;
    GPtrArray *row_names;        /* Of the first that differ. */
    char *definition_fault;      /* NULL if both servers have the table, with the same columns. */
    const char *repair_obstacle; /* With its remedy; NULL for none. */
} TableVerdict;

typedef struct {
    char **tables; /* Patterns; NULL for all. */
    bool repairs;
    size_t names_max; /* For each table. */
    uint64_t timeout_ms;
    void (*on_verdict)(void *context, const TableVerdict *verdict);
    void (*on_cutover)(void *context); /* The target has been cut over to, so it may be ahead. */
    void *context;
} VerifyOptions;

/* `legs` holds Endpoints. False only if it could not finish; differences go to `on_verdict`. */
bool verify_changefeed(const GPtrArray *legs, const VerifyOptions *options, GError **error);

/* What the sources' runs of one command share. All are sets. */
typedef struct {
    GHashTable
        *foreign_targets; /* Target tables that are not this source's alone. It adds those that it takes. */
    GHashTable *matched_patterns; /* Of the options' `tables`. */
    GHashTable *older_targets;    /* The target's tables from before the sources were listed; NULL for all. */
    bool is_last;                 /* A pattern that has matched nothing yet is then an error. */
} VerifyTurn;

/* The tables that are one source's alone. */
bool verify_source(const Endpoints *endpoints, const VerifyOptions *options, VerifyTurn *turn,
                   GError **error);

/* Compares the target's tables with the source's, and repairs the rows that differ. */
#pragma once

#include "appliance/migration/endpoints.h"

typedef struct {
    const char *span;
    char *target_span;
    const char *excuse; /* Why it is not compared; else NULL. */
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

/* False only if it could not finish; differences go to `on_verdict`. */
bool verify_migration(const Endpoints *endpoints, const VerifyOptions *options, GError **error);

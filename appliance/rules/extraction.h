/* The columns that a route adds to a table's rows, to tell on the target which shard they came from. */
#pragma once

#include "proto/config.pb-c.h"
#include "proto/error.h"

/* Any thread may use one. */
typedef struct Extraction Extraction;

typedef struct {
    char *column;
    char *value; /* In UTF-8; the same for every row of the table. */
} Extracted;

Extraction *extraction_new(const Pb__Route *route, GError **error);
void extraction_free(Extraction *extraction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Extraction, extraction_free)

/* Appends an Extracted for each column to `out`, an array from extracted_array_new. */
void extraction_apply(const Extraction *extraction, const char *source_id, const char *database,
                      const char *table, GArray *out);
GArray *extracted_array_new(void);

bool extraction_pattern_check(const char *pattern, GError **error);

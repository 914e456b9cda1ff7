/* The names that gh-ost and pt-online-schema-change give their tables. A name alone proves nothing. */
#pragma once

#include "proto/config.pb-c.h"
#include "proto/error.h"

/* Any thread may use one. */
typedef struct HelperNames HelperNames;

typedef enum {
    HELPER_NONE,
    HELPER_SHADOW, /* Is altered and filled, and then takes the real table's place. */
    HELPER_TRASH,  /* The old table after that, or the tool's notes. */
} HelperKind;

HelperNames *helper_names_new(const Pb__Config *config, GError **error);
void helper_names_free(HelperNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HelperNames, helper_names_free)

/* For a helper, sets *real to the name of the table that it would serve. The caller frees it. */
HelperKind helper_names_classify(const HelperNames *names, const char *table, char **real);

/* Checks one of shadow-table-rules or trash-table-rules. */
bool helper_pattern_check(const char *pattern, GError **error);

/* The parameters of a sink's URI. Each reader takes those that it knows, and what is left over is refused. */
#pragma once

#include "proto/error.h"

#include <stdint.h>

typedef struct Parameters Parameters;

/* Takes NULL for a URI without a query. */
Parameters *parameters_parse(const char *query, GError **error);
void parameters_free(Parameters *parameters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Parameters, parameters_free)

/* Where the parameter has the value `old`, gives it `current`. */
void parameters_translate(Parameters *parameters, const char *name, const char *old, const char *current);

/* Lets it pass, whatever its value. */
void parameters_ignore(Parameters *parameters, const char *name);

/* NULL if it is not given. `name` must outlive the parameters. */
const char *parameters_text(Parameters *parameters, const char *name);
/* These leave *value alone if it is not given. `choices` ends with NULL. */
bool parameters_choice(Parameters *parameters, const char *name, const char *const *choices, unsigned *value,
                       GError **error);
bool parameters_flag(Parameters *parameters, const char *name, bool *value, GError **error);
bool parameters_count(Parameters *parameters, const char *name, unsigned most, unsigned *value,
                      GError **error);
/* As in "1m30s". */
bool parameters_duration_ms(Parameters *parameters, const char *name, uint64_t least_ms, uint64_t most_ms,
                            uint64_t *value_ms, GError **error);

/* Fails if there is one that nobody has asked for. */
bool parameters_check_all_known(const Parameters *parameters, GError **error);

/* A Confluent schema registry. Any thread may use it, and each call blocks. */
#pragma once

#include "proto/buffer.h"
#include "sinks/parameters.h"

typedef struct SchemaRegistry SchemaRegistry;

/* Takes `schema-registry` and its TLS files. *registry stays NULL if there is none. It reaches for nothing.
 */
bool schema_registry_open(Parameters *parameters, SchemaRegistry **registry, GError **error);
void schema_registry_free(SchemaRegistry *registry);

/* Gives the schema's id, whether or not the subject has it already. RF_ERROR_PASSING while the registry is
 * down, and RF_ERROR_CONFLICT if the schema does not agree with the subject's earlier ones. */
bool schema_registry_add(const SchemaRegistry *registry, const char *subject, Slice schema, uint32_t *id,
                         GError **error);

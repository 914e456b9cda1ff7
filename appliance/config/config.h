/* A changefeed's configuration: TiCDC's TOML, the same keys in YAML, or the API's `replica_config`.
 *
 * The readers return a message for message_free, in which every rule, pattern and expression is valid. They
 * add to `warnings`, which frees its strings and may be NULL, a line for each key that has no effect here. */
#pragma once

#include "proto/message.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Config, message_free)

typedef enum {
    CONFIG_TOML,
    CONFIG_YAML,
} ConfigFormat;

/* The name's ending tells the format, and failing that the first line that is no comment. */
Pb__Config *config_read_file(const char *path, GPtrArray *warnings, GError **error);
/* `name` is for messages. It imports no `@file`. */
Pb__Config *config_read_text(const char *name, Slice bytes, ConfigFormat format, GPtrArray *warnings,
                             GError **error);
/* NULL and JSON's null give the defaults. */
Pb__Config *config_from_json(const json_t *replica_config, GPtrArray *warnings, GError **error);

/* A new `replica_config`, from which config_from_json makes the same message. `config` may be NULL. It holds
 * no secret. */
json_t *config_to_json(const Pb__Config *config);

/* A new URI: `sink_uri` with those options of [sink] that its sink takes and that it does not set itself.
 * `config` may be NULL. */
char *config_sink_uri(const Pb__Config *config, const char *sink_uri, GPtrArray *warnings);

/* In milliseconds; 0 unless sync points are enabled. `config` may be NULL. */
uint64_t config_sync_point_interval_ms(const Pb__Config *config);

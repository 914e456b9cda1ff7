/* The parts of the schema that have files of their own. */
#pragma once

#include "appliance/config/schema.h"

/* Groups of keys in [sink] */
extern const ConfigKey sink_codec_keys[];
extern const ConfigKey sink_storage_keys[];

/* Sections */
extern const ConfigKey codec_keys[];
extern const ConfigKey glue_keys[];
extern const ConfigKey kafka_keys[];
extern const ConfigKey consistent_keys[];

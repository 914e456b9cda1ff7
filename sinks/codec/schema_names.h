/* Names for the schemas of Avro and Kafka Connect: ASCII letters, digits and _, with no digit first. */
#pragma once

#include "sinks/codec/fields.h"

/* A new string, with _ for each other character that is not in `also_allowed`, and before a first digit. */
char *schema_name_new(const char *name, const char *also_allowed);

/* A name for each column, all different and none of them in `reserved`. Both lists end with NULL. */
GStrv schema_names_of_columns(const Fields *fields, const char *const *reserved);

/* Appends the members of an ENUM or a SET as one JSON string, with commas between. */
void schema_add_members(Buffer *out, const Field *field);

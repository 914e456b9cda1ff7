/* The little that has to be read from a shard's DDL itself, and the statements that are made for it. Pure. */
#pragma once

#include "proto/definition.h"

/* CREATE TABLE ... LIKE */
bool statement_is_like(const Pb__Ddl *ddl);
/* ALTER TABLE ... RENAME TO, and nothing else. */
bool statement_only_renames(const Pb__Ddl *ddl);
/* An ALTER of partitions or of the tablespace, which are the shard's own. */
bool statement_is_for_storage(const Pb__Ddl *ddl);

/* Gives a Change's fields of these names. The caller frees the lineage. */
char *statement_lineage(const Pb__Ddl *ddl, const Pb__Definition *before, const Pb__Definition *after,
                        bool *resets_values);

/* The DDL for the table `shadow`. A table that it creates gets `collation` unless it names its own. */
Pb__Ddl *statement_for_shadow(const Pb__Ddl *ddl, const char *shadow, const char *collation, GError **error);
/* For text that is made from definitions. It is as strict as `sql_mode`. */
Pb__Ddl *statement_new(const char *text, uint64_t sql_mode);

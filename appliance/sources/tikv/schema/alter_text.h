/* The statements that take existing tables from one version to the next. */
#pragma once

#include "appliance/sources/tikv/schema/diff.h"
#include "appliance/sources/tikv/schema/job.h"
#include "appliance/sources/tikv/schema/statement.h"

/* One RENAME TABLE for all that the diff renames. False, with nothing written, if it renames none. */
bool tidb_rename_text(const SchemaDiff *diff, TidbStatement *out);

/* The job's ALTER. `altered` is one of the diff's `after`, and has a counterpart. */
bool tidb_alter_text(const SchemaDiff *diff, const TidbTable *altered, const TidbJob *job, TidbStatement *out,
                     GError **error);

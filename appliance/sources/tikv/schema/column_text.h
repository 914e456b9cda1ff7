/* A column's definition as MySQL takes it. */
#pragma once

#include "appliance/sources/tikv/schema/fields.h"
#include "proto/buffer.h"

/* `may_count` is false where MySQL would refuse AUTO_INCREMENT. */
bool tidb_column_text_add(const TidbJson *column, bool may_count, Buffer *out, GError **error);

void tidb_text_add_name(const char *name, Buffer *out);
/* In brackets. */
void tidb_text_add_names(const TidbJson *names, Buffer *out);
/* These begin with a space, and add nothing for empty texts. */
void tidb_text_add_charset(const char *charset, const char *collation, Buffer *out);
void tidb_text_add_comment(const TidbJson *object, Buffer *out);

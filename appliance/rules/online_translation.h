/* What online_ddl.c and online_cutover.c share: the work on one DDL. */
#pragma once

#include "appliance/rules/online_ddl.h"

typedef struct {
    const OnlineContext *context;
    Position position;
    const Pb__Ddl *ddl;
    GPtrArray *out;
    GError *refusal;
} Translation;

const Pb__HelperTable *translation_helper(const Translation *translation, const Pb__DdlName *name);
/* A shadow, proven or not, of the table with that span; or NULL. */
const Pb__HelperTable *translation_shadow_of(const Translation *translation, const char *real);
/* By its name alone. For a helper, sets *real to a new span. */
HelperKind translation_classify(const Translation *translation, const Pb__DdlName *name, char **real);
bool translation_wants(const Translation *translation, const char *span);
/* Hands on `ddl`, with the real table in place of each helper that it names. */
void translation_emit(Translation *translation, const Pb__Ddl *ddl);
void translation_emit_drop(Translation *translation, const char *spans);

/* For a RENAME TABLE, or an ALTER TABLE that only renames. */
void translate_renames(Translation *translation);

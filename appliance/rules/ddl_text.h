/* Reads and edits the text of a DDL, in the character set of the client that sent it. */
#pragma once

#include "appliance/sources/mysql/sql_lexer.h"
#include "proto/message.h"

/* Borrows from the DDL. */
ScanContext ddl_scan_context(const Pb__Ddl *ddl);
/* Whether one of the keywords stands before its first name. */
bool ddl_starts_with(const Pb__Ddl *ddl, const char *choices);
/* A lexer for what follows its first name. */
SqlLexer ddl_lex_body(const Pb__Ddl *ddl, const ScanContext *context);
/* Whether it is a CREATE TABLE ... LIKE, whose second name is the model. */
bool ddl_is_like(const Pb__Ddl *ddl);
/* The table of a CREATE TRIGGER. False for any other statement. The caller frees the name's strings. */
bool ddl_trigger_table(const Pb__Ddl *ddl, ScannedName *table);
/* The caller frees it. */
char *ddl_text_in_utf8(const Pb__Ddl *ddl);

/* Another statement, in UTF-8, for the session of `ddl`. */
Pb__Ddl *ddl_in_session_of(const Pb__Ddl *ddl, Slice text);
Pb__Ddl *ddl_in_session_printf(const Pb__Ddl *ddl, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Frees `ddl`, and returns one that runs with foreign_key_checks off. */
Pb__Ddl *ddl_without_key_checks(Pb__Ddl *ddl);

/* Start with {.ddl = ddl}, replace parts from first to last, and finish. */
typedef struct {
    const Pb__Ddl *ddl;
    Buffer text;
    size_t done; /* Of the old text. */
    GError *error;
} DdlEdit;

/* The new part is in UTF-8. */
void ddl_edit_replace(DdlEdit *edit, size_t offset, size_t size, const char *part);
/* Frees what the edit holds. `database` is the new statement's default. */
Pb__Ddl *ddl_edit_finish(DdlEdit *edit, const char *database, GError **error);

/* Brings arguments to the types that their operator wants, when an expression is bound. Each function may
 * replace the term in its slot, leaves a NULL alone, and refuses what the servers do not agree on. */
#pragma once

#include "appliance/rules/expression/operators.h"

bool convert_to_number(Term **slot, GError **error);
bool convert_to_integer(Term **slot, GError **error);
/* Of a number, to a type that is at least as wide. */
void convert_widen(Term **slot, ValueType type);
/* To the widest of their types, which it gives. */
bool convert_to_numbers(Term **slots, size_t count, ValueType *type, GError **error);

bool convert_to_text(Term **slot, GError **error);
/* Text as its character set encodes it. */
bool convert_to_bytes(Term **slot, GError **error);
/* Gives `owner` the collation that counts among them. */
bool convert_to_texts(Term *owner, Term **slots, size_t count, GError **error);
/* Fails unless text can be compared under the term's collation. */
bool convert_require_collation(const Term *term, GError **error);

/* `type` is TYPE_DATETIME or TYPE_TIME. */
bool convert_to_time(Term **slot, ValueType type, GError **error);

/* All the arguments of `owner`, so that the first can be compared with each of the others. */
bool convert_for_comparison(Term *owner, GError **error);
/* The values that `owner` chooses among, whose type it takes. */
bool convert_for_choice(Term *owner, Term **slots, size_t count, GError **error);

/* What a conversion to DOUBLE started from, or else the term itself. */
const Term *convert_origin(const Term *term);

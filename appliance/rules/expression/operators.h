/* Every operator and function. A new one is a row in its file's list, whose last row has no name. */
#pragma once

#include "appliance/rules/expression/term.h"

#define ANY_NUMBER SIZE_MAX

extern const Operator logic_operators[];
extern const Operator comparison_operators[];
extern const Operator arithmetic_operators[];
extern const Operator text_operators[];
extern const Operator time_operators[];

/* The leaves. A hexadecimal literal is a number where one is wanted, and otherwise bytes. */
extern const Operator literal_operator;
extern const Operator hexadecimal_operator;
extern const Operator column_operator;

/* Whatever the case; NULL if there is none. */
const Operator *operator_find(const char *name);
const char *operator_nearest_function(const char *name);

/* Finds the column that the term names, and gives the term its type. */
bool column_exists(const Term *term, const Pb__Table *table);
bool column_bind(Term *term, const Pb__Table *table, GError **error);
/* Whether the term is an ENUM or SET column. */
bool column_has_members(const Term *term);

/* "2024-02-29", "2024-02-29 13:05:00.25" or "-838:59:59", by `type`. */
bool time_parse(ValueType type, Slice text, Integer *out);

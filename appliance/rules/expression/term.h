/* An expression's tree. Binding it to a table gives each term one type; evaluating it leaves in each term its
 * value for that row, so nothing is allocated. */
#pragma once

#include "appliance/rules/expression/collation.h"
#include "appliance/rules/expression/exact.h"
#include "proto/message.h"
#include "proto/row.h"

/* The numbers are in the order in which one widens to the next. */
typedef enum {
    TYPE_NULL,
    TYPE_INTEGER,
    TYPE_DECIMAL,
    TYPE_DOUBLE,
    TYPE_TEXT,
    TYPE_DATETIME, /* The integer YYYYMMDDhhmmssffffff. */
    TYPE_TIME,     /* An integer of microseconds. */
    TYPE_OPAQUE,   /* Only whether it is NULL is known. */
} ValueType;

/* Whose collation counts when two texts meet: the stronger's. */
typedef enum {
    STRENGTH_LITERAL,
    STRENGTH_COLUMN,
    STRENGTH_EXPLICIT,
} Strength;

typedef struct {
    const Cell *cells;
    /* Why there is no sure answer, with a hint; and the column that it is about, or NULL. */
    const char *doubt;
    const char *column;
} Evaluation;

typedef struct Term Term;

typedef struct {
    const char *name;
    size_t least_args;
    size_t most_args;
    /* Sets the term's type, and converts its arguments, which are bound already. */
    bool (*bind)(Term *term, GError **error);
    /* False for a doubt. Unless it `sees_null`, its arguments have been evaluated and none is NULL. */
    bool (*evaluate)(Term *term, Evaluation *evaluation);
    int variant; /* Tells apart operators that share these functions. */
    bool sees_null;
} Operator;

struct Term {
    const Operator *op;
    Term **args;
    size_t count;
    unsigned height;
    char *name; /* Of a column or a collation. */

    ValueType type;
    unsigned scale; /* The digits after the point that the server would show. A quotient has more. */
    Collation collation;
    Strength strength;
    const Pb__Column *column;
    size_t column_index;

    bool is_null;
    Integer integer;
    double real;
    Exact decimal;
    Slice text;
    Buffer scratch;
    Exact rounded; /* Scratch too. */
};

Term *term_new(const Operator *op);
void term_free(Term *term);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Term, term_free)

/* Takes `arg`. */
void term_add(Term *term, Term *arg);
/* Puts a term of this operator and type between *slot and its parent. */
Term *term_wrap(Term **slot, const Operator *op, ValueType type);

bool term_evaluate(Term *term, Evaluation *evaluation);
/* Of an evaluated number that is not NULL. */
bool term_is_true(const Term *term);
/* From an evaluated term of the same type. */
void term_take_value(Term *term, const Term *from);

/* For an evaluate function to return. */
static inline bool give_integer(Term *term, Integer value) {
    term->integer = value;
    return true;
}

static inline bool give_text(Term *term, Slice text) {
    term->text = text;
    return true;
}

static inline bool give_null(Term *term) {
    term->is_null = true;
    return true;
}

static inline bool give_doubt(Evaluation *evaluation, const char *doubt) {
    evaluation->doubt = doubt;
    evaluation->column = NULL;
    return false;
}

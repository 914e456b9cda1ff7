#include "appliance/rules/expression/term.h"

Term *term_new(const Operator *op) {
    Term *term = g_new0(Term, 1);
    term->op = op;
    exact_init(&term->decimal);
    exact_init(&term->rounded);
    return term;
}

void term_free(Term *term) {
    if (term == NULL)
        return;
    for (size_t i = 0; i < term->count; i++)
        term_free(term->args[i]);
    g_free(term->args);
    g_free(term->name);
    exact_clear(&term->decimal);
    exact_clear(&term->rounded);
    buffer_free(&term->scratch);
    g_free(term);
}

void term_add(Term *term, Term *arg) {
    term->args = g_renew(Term *, term->args, term->count + 1);
    term->args[term->count++] = arg;
    term->height = MAX(term->height, arg->height + 1);
}

Term *term_wrap(Term **slot, const Operator *op, ValueType type) {
    Term *term = term_new(op);
    term_add(term, *slot);
    term->type = type;
    *slot = term;
    return term;
}

bool term_evaluate(Term *term, Evaluation *evaluation) {
    term->is_null = term->type == TYPE_NULL;
    for (size_t i = 0; i < term->count && !term->op->sees_null && !term->is_null; i++) {
        if (!term_evaluate(term->args[i], evaluation))
            return false;
        term->is_null = term->args[i]->is_null;
    }
    return term->is_null || term->op->evaluate(term, evaluation);
}

bool term_is_true(const Term *term) {
    if (term->type == TYPE_DECIMAL)
        return mpz_sgn(term->decimal.digits) != 0;
    return term->type == TYPE_DOUBLE ? term->real != 0 : term->integer != 0;
}

void term_take_value(Term *term, const Term *from) {
    term->is_null = from->is_null;
    term->integer = from->integer;
    term->real = from->real;
    term->text = from->text;
    if (term->type == TYPE_DECIMAL)
        exact_copy(&term->decimal, &from->decimal);
}

/* SQL's three-valued logic, and the functions that choose one of their arguments. */
#include "appliance/rules/expression/convert.h"

static bool bind_conditions(Term *term, GError **error) {
    term->type = TYPE_INTEGER;
    for (size_t i = 0; i < term->count; i++) {
        if (!convert_to_number(&term->args[i], error))
            return false;
    }
    return true;
}

static bool bind_any(Term *term, GError **error) {
    (void)error;
    term->type = TYPE_INTEGER;
    if (term->args[0]->column != NULL)
        term->args[0]->type = TYPE_OPAQUE; /* Spares reading its value. */
    return true;
}

/* The variant is the value that decides. It does so even where another argument is in doubt. */
static bool evaluate_and_or(Term *term, Evaluation *evaluation) {
    bool is_sure = true;
    bool has_null = false;
    for (size_t i = 0; i < term->count; i++) {
        Term *arg = term->args[i];
        if (!term_evaluate(arg, evaluation))
            is_sure = false;
        else if (arg->is_null)
            has_null = true;
        else if (term_is_true(arg) == term->op->variant)
            return give_integer(term, term->op->variant);
    }
    return is_sure && (has_null ? give_null(term) : give_integer(term, !term->op->variant));
}

static bool evaluate_xor(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    return give_integer(term, term_is_true(term->args[0]) != term_is_true(term->args[1]));
}

static bool evaluate_not(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    return give_integer(term, !term_is_true(term->args[0]));
}

static bool evaluate_is_null(Term *term, Evaluation *evaluation) {
    return term_evaluate(term->args[0], evaluation) && give_integer(term, term->args[0]->is_null);
}

static bool evaluate_is(Term *term, Evaluation *evaluation) {
    const Term *arg = term->args[0];
    return term_evaluate(term->args[0], evaluation) &&
           give_integer(term, !arg->is_null && term_is_true(arg) == term->op->variant);
}

static bool bind_coalesce(Term *term, GError **error) {
    return convert_for_choice(term, term->args, term->count, error);
}

static bool evaluate_coalesce(Term *term, Evaluation *evaluation) {
    for (size_t i = 0; i < term->count; i++) {
        if (!term_evaluate(term->args[i], evaluation))
            return false;
        term_take_value(term, term->args[i]);
        if (!term->is_null)
            break;
    }
    return true;
}

/* The arguments of IF and CASE are the conditions, then a value for each, then the value for none. */
static bool bind_case(Term *term, GError **error) {
    size_t conditions = term->count / 2;
    for (size_t i = 0; i < conditions; i++) {
        if (!convert_to_number(&term->args[i], error))
            return false;
    }
    return convert_for_choice(term, term->args + conditions, conditions + 1, error);
}

static bool evaluate_case(Term *term, Evaluation *evaluation) {
    size_t conditions = term->count / 2;
    size_t chosen = 0;
    for (; chosen < conditions; chosen++) {
        if (!term_evaluate(term->args[chosen], evaluation))
            return false;
        if (!term->args[chosen]->is_null && term_is_true(term->args[chosen]))
            break;
    }
    if (!term_evaluate(term->args[conditions + chosen], evaluation))
        return false;
    term_take_value(term, term->args[conditions + chosen]);
    return true;
}

const Operator logic_operators[] = {
    {"AND", 2, ANY_NUMBER, bind_conditions, evaluate_and_or, .variant = false, .sees_null = true},
    {"OR", 2, ANY_NUMBER, bind_conditions, evaluate_and_or, .variant = true, .sees_null = true},
    {"XOR", 2, 2, bind_conditions, .evaluate = evaluate_xor},
    {"NOT", 1, 1, bind_conditions, .evaluate = evaluate_not},
    {"IS TRUE", 1, 1, bind_conditions, evaluate_is, .variant = true, .sees_null = true},
    {"IS FALSE", 1, 1, bind_conditions, evaluate_is, .variant = false, .sees_null = true},
    {"CASE", 3, ANY_NUMBER, bind_case, evaluate_case, .sees_null = true},
    {"if", 3, 3, bind_case, evaluate_case, .sees_null = true},
    {"isnull", 1, 1, bind_any, evaluate_is_null, .sees_null = true},
    {"ifnull", 2, 2, bind_coalesce, evaluate_coalesce, .sees_null = true},
    {"coalesce", 1, ANY_NUMBER, bind_coalesce, evaluate_coalesce, .sees_null = true},
    {0},
};

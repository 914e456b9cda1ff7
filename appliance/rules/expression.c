#include "appliance/rules/expression.h"

#include "appliance/rules/expression/convert.h"
#include "appliance/rules/expression/parser.h"
#include "appliance/rules/spelling.h"

struct Expression {
    Term *root;
};

static bool bind(Term *term, const Pb__Table *table, GError **error) {
    if (term->op == &column_operator)
        return column_bind(term, table, error);
    bool has_null = false;
    for (size_t i = 0; i < term->count; i++) {
        if (!bind(term->args[i], table, error))
            return false;
        has_null |= term->args[i]->type == TYPE_NULL;
    }
    bool stays_null = has_null && !term->op->sees_null;
    return stays_null || term->op->bind == NULL || term->op->bind(term, error);
}

bool expression_check(const char *text, GError **error) {
    g_autoptr(Term) root = parser_parse(text, error);
    return root != NULL;
}

static bool misses_column(const Term *term, const Pb__Table *table) {
    if (term->op == &column_operator)
        return !column_exists(term, table);
    for (size_t i = 0; i < term->count; i++) {
        if (misses_column(term->args[i], table))
            return true;
    }
    return false;
}

bool expression_misses_column(const char *text, const Pb__Table *table) {
    g_autoptr(Term) root = parser_parse(text, NULL);
    return root != NULL && misses_column(root, table);
}

Expression *expression_new(const char *text, const Pb__Table *table, GError **error) {
    g_autoptr(Term) root = parser_parse(text, error);
    if (root == NULL || !bind(root, table, error) || !convert_to_number(&root, error))
        return NULL;
    Expression *expression = g_new(Expression, 1);
    expression->root = g_steal_pointer(&root);
    return expression;
}

void expression_free(Expression *expression) {
    term_free(expression->root);
    g_free(expression);
}

bool expression_holds(Expression *expression, const Cell *cells, bool *holds, GError **error) {
    Evaluation evaluation = {.cells = cells};
    if (term_evaluate(expression->root, &evaluation)) {
        *holds = !expression->root->is_null && term_is_true(expression->root);
        return true;
    }
    if (evaluation.column == NULL)
        return fail(error, "%s", evaluation.doubt);
    g_autofree char *column = spelling_quote(evaluation.column);
    return fail(error, "the column %s %s", column, evaluation.doubt);
}

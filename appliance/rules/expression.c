#include "appliance/rules/expression.h"

bool expression_check(const char *text, GError **error) {
    return fail(error, "conditions such as %s cannot be evaluated\nhint: Leave it out.", text);
}

Expression *expression_new(const char *text, const Pb__Table *table, GError **error) {
    (void)table;
    expression_check(text, error);
    return NULL;
}

void expression_free(Expression *expression) {
    g_free(expression);
}

bool expression_holds(Expression *expression, const Cell *cells, bool *holds, GError **error) {
    (void)expression;
    (void)cells;
    *holds = false;
    return expression_check("this", error);
}

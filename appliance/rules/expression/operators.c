#include "appliance/rules/expression/operators.h"

#include "appliance/rules/spelling.h"

static const Operator *const lists[] = {logic_operators, comparison_operators, arithmetic_operators,
                                        text_operators, time_operators};

static bool keep_value(Term *term, Evaluation *evaluation) {
    (void)term;
    (void)evaluation;
    return true;
}

const Operator literal_operator = {"a literal", .evaluate = keep_value};
const Operator hexadecimal_operator = {"a literal", .evaluate = keep_value};

const Operator *operator_find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const Operator *op = lists[i]; op->name != NULL; op++) {
            if (g_ascii_strcasecmp(op->name, name) == 0)
                return op;
        }
    }
    return NULL;
}

/* The names of functions are in lower case, and those of keywords in upper. */
const char *operator_nearest_function(const char *name) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const Operator *op = lists[i]; op->name != NULL; op++) {
            if (g_ascii_islower(op->name[0]))
                g_ptr_array_add(names, (char *)op->name);
        }
    }
    g_ptr_array_add(names, NULL);
    return spelling_nearest(name, (const char *const *)names->pdata);
}

/* A changefeed has a duty only in a cluster, so each of these takes NULL. */
#pragma once

#include "proto/message.h"

static inline bool duty_equal(const Pb__Duty *left, const Pb__Duty *right) {
    if (left == NULL || right == NULL)
        return left == right;
    return left->kind == right->kind && left->term == right->term;
}

static inline bool duty_is_deputy(const Pb__Duty *duty) {
    return duty != NULL && duty->kind == PB__DUTY__KIND__DEPUTY;
}

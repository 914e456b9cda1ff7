#include "proto/error.h"

#include <stdarg.h>

GQuark rf_error_quark(void) {
    return g_quark_from_static_string("ringfeed");
}

bool fail(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(RF_ERROR, RF_ERROR_FATAL, format, arguments));
    va_end(arguments);
    return false;
}

bool fail_as(GError **error, RfErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(RF_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return false;
}

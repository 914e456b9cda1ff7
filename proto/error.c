#include "proto/error.h"

#include <stdarg.h>
#include <string.h>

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

void error_add_hint(GError **error, const char *hint) {
    if (strstr((*error)->message, "\nhint: ") != NULL)
        return;
    g_autofree char *message = (*error)->message;
    (*error)->message = g_strdup_printf("%s\nhint: %s", message, hint);
}

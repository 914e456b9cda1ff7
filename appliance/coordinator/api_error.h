/* Why the API refuses a request, under TiCDC's names where it has one. */
#pragma once

#include "proto/error.h"

#define API_ERROR (api_error_quark())

typedef enum {
    API_INTERNAL,
    API_INVALID_PARAMETER,
    API_SINK_URI_INVALID,
    API_SOURCE_URI_INVALID,
    API_CHECK_FAILED,
    API_CONNECTION_FAILED,
    API_START_NOT_IN_BINLOG,
    API_TARGET_BEFORE_START,
    API_NO_SUCH_CHANGEFEED,
    API_CHANGEFEED_EXISTS,
    API_UPDATE_REFUSED,
    API_NO_SUCH_CAPTURE,
    API_SCHEDULING_REFUSED,
    API_UNAUTHORIZED,
    API_FORBIDDEN,
    API_NO_SUCH_ROUTE,
    API_WRONG_METHOD,
    API_TOO_LARGE,
    API_UNHEALTHY,
    API_UNAVAILABLE,
} ApiErrorCode;

GQuark api_error_quark(void);
unsigned api_error_http_status(ApiErrorCode code);
/* "CDC:ErrAPIInvalidParam" */
const char *api_error_name(ApiErrorCode code);

/* Both return false. */
bool refuse(GError **error, ApiErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Gives an RF_ERROR this code, or API_CONNECTION_FAILED if it was a passing one. */
bool refuse_as(GError **error, ApiErrorCode code);

#include "appliance/coordinator/api_error.h"

#include <microhttpd.h>

G_DEFINE_QUARK(ringfeed_api_error, api_error)

static const struct {
    unsigned http_status;
    const char *name;
} kinds[] = {
    [API_INTERNAL] = {MHD_HTTP_INTERNAL_SERVER_ERROR, "CDC:ErrInternalServerError"},
    [API_INVALID_PARAMETER] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrAPIInvalidParam"},
    [API_SINK_URI_INVALID] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrSinkURIInvalid"},
    [API_SOURCE_URI_INVALID] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrSourceURIInvalid"},
    [API_CHECK_FAILED] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrMySQLInvalidConfig"},
    [API_CONNECTION_FAILED] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrMySQLConnectionError"},
    [API_START_NOT_IN_BINLOG] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrStartTsBeforeGC"},
    [API_TARGET_BEFORE_START] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrTargetTsBeforeStartTs"},
    [API_NO_SUCH_CHANGEFEED] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrChangeFeedNotExists"},
    [API_CHANGEFEED_EXISTS] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrChangeFeedAlreadyExists"},
    [API_UPDATE_REFUSED] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrChangefeedUpdateRefused"},
    [API_NO_SUCH_CAPTURE] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrCaptureNotExist"},
    [API_SCHEDULING_REFUSED] = {MHD_HTTP_BAD_REQUEST, "CDC:ErrSchedulerRequestFailed"},
    [API_UNAUTHORIZED] = {MHD_HTTP_UNAUTHORIZED, "CDC:ErrUnauthorized"},
    [API_FORBIDDEN] = {MHD_HTTP_FORBIDDEN, "CDC:ErrForbidden"},
    [API_NO_SUCH_ROUTE] = {MHD_HTTP_NOT_FOUND, "CDC:ErrAPIRouteNotFound"},
    [API_WRONG_METHOD] = {MHD_HTTP_METHOD_NOT_ALLOWED, "CDC:ErrAPIMethodNotAllowed"},
    [API_TOO_LARGE] = {MHD_HTTP_CONTENT_TOO_LARGE, "CDC:ErrAPIRequestTooLarge"},
    [API_UNHEALTHY] = {MHD_HTTP_INTERNAL_SERVER_ERROR, "CDC:ErrClusterIsUnhealthy"},
    [API_UNAVAILABLE] = {MHD_HTTP_SERVICE_UNAVAILABLE, "CDC:ErrServerIsNotReady"},
};

unsigned api_error_http_status(ApiErrorCode code) {
    return kinds[code].http_status;
}

const char *api_error_name(ApiErrorCode code) {
    return kinds[code].name;
}

bool refuse(GError **error, ApiErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(API_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return false;
}

bool refuse_as(GError **error, ApiErrorCode code) {
    if (error == NULL || *error == NULL || (*error)->domain == API_ERROR)
        return false;
    (*error)->code = (int)(error_is(*error, RF_ERROR_PASSING) ? API_CONNECTION_FAILED : code);
    (*error)->domain = API_ERROR;
    return false;
}

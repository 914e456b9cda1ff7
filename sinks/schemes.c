/* Which sink a URI names. */
#include "sinks/sink.h"

#include "sinks/blackhole/blackhole.h"
#include "sinks/mysql/mysql_sink.h"
#include "sinks/stdout/stdout_sink.h"

Sink *sink_open(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    const char *uri = definition->sink_uri;
    const char *changefeed_id = definition->id;
    const char *scheme = g_uri_peek_scheme(uri);
    if (g_strcmp0(scheme, "mysql") == 0 || g_strcmp0(scheme, "mysql+ssl") == 0)
        return mysql_sink_open(uri, changefeed_id, error);
    if (g_strcmp0(scheme, "stdout") == 0)
        return stdout_sink_open(uri, changefeed_id, data_dir, error);
    if (g_strcmp0(scheme, "blackhole") == 0)
        return blackhole_open(changefeed_id, data_dir);
    fail(error, "--sink-uri names no known sink\nhint: Give mysql://user:password@host:3306/, "
                "stdout://?protocol=canal-json or blackhole://.");
    return NULL;
}

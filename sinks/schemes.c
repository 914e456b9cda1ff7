/* Which sink a URI names. */
#include "sinks/sink.h"

#include "sinks/blackhole/blackhole.h"
#include "sinks/kafka/kafka_sink.h"
#include "sinks/mysql/mysql_sink.h"
#include "sinks/probe.h"
#include "sinks/stdout/stdout_sink.h"
#include "sinks/storage/storage_sink.h"

static Sink *open_mysql(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    (void)data_dir;
    return mysql_sink_open(definition, error);
}

static Sink *open_blackhole(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    (void)error;
    return blackhole_open(definition->id, data_dir);
}

static const struct {
    const char *name;
    Sink *(*open)(const Pb__Changefeed *definition, const char *data_dir, GError **error);
} schemes[] = {
    {"mysql", open_mysql},          {"mysql+ssl", open_mysql},    {"kafka", kafka_sink_open},
    {"kafka+ssl", kafka_sink_open}, {"stdout", stdout_sink_open}, {"blackhole", open_blackhole},
    {"file", storage_sink_open},    {"s3", storage_sink_open},
};

Sink *sink_open(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    const char *scheme = g_uri_peek_scheme(definition->sink_uri);
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        if (g_strcmp0(scheme, schemes[i].name) == 0)
            return schemes[i].open(definition, data_dir, error);
    }
    fail(error, "--sink-uri names no known sink\nhint: Give mysql://user:password@host:3306/, "
                "kafka://host:9092/topic?protocol=canal-json, file:///folder?protocol=csv, "
                "s3://bucket/prefix?protocol=csv, stdout://?protocol=canal-json or blackhole://.");
    return NULL;
}

bool sink_probe(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    const char *scheme = g_uri_peek_scheme(definition->sink_uri);
    return scheme == NULL || !g_str_has_prefix(scheme, "kafka") ||
           kafka_sink_probe(definition, data_dir, error);
}

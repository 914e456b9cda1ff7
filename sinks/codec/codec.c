#include "sinks/codec/codec.h"

#include "sinks/codec/avro.h"
#include "sinks/codec/canal_json.h"
#include "sinks/codec/debezium.h"
#include "sinks/codec/open_protocol.h"

static const CodecOps *const message_formats[] = {&canal_json_ops, &debezium_ops, &open_protocol_ops,
                                                  &avro_ops, NULL};

void encoder_clear(Encoder *encoder) {
    buffer_free(&encoder->out);
    buffer_free(&encoder->key);
    buffer_free(&encoder->scratch);
}

static bool read_protocol(const CodecOps *const *formats, Parameters *parameters, Codec *codec,
                          GError **error) {
    unsigned count = 0;
    while (formats[count] != NULL)
        count++;
    g_autofree const char **names = g_new0(const char *, count + 1);
    for (unsigned i = 0; i < count; i++)
        names[i] = formats[i]->protocol;
    unsigned choice = count;
    if (!parameters_choice(parameters, "protocol", names, &choice, error))
        return false;
    if (choice >= count)
        return fail(error, "--sink-uri names no protocol\nhint: Add ?protocol=%s.", names[0]);
    codec->ops = formats[choice];
    return true;
}

static bool read_time_zone(Parameters *parameters, Codec *codec, GError **error) {
    const char *name = parameters_text(parameters, "time-zone");
    if (name == NULL)
        return true;
    codec->time_zone = g_time_zone_new_identifier(name);
    return codec->time_zone != NULL ||
           fail(error,
                "--sink-uri has time-zone=%s\nhint: Give an offset such as -05:00, or a name from the "
                "tzdata package such as Europe/Berlin.",
                name);
}

/* A configuration may hold the options of formats that it does not use. They must be valid all the same. */
static bool pass_over_others(const CodecOps *chosen, Parameters *parameters, GError **error) {
    for (const CodecOps *const *format = message_formats; *format != NULL; format++) {
        g_autoptr(Codec) unused = g_new0(Codec, 1);
        unused->ops = *format;
        if (*format != chosen && unused->ops->open != NULL && !unused->ops->open(unused, parameters, error))
            return false;
    }
    return true;
}

Codec *codec_open(Parameters *parameters, GError **error) {
    g_autoptr(Codec) codec = codec_open_among(message_formats, parameters, error);
    return codec != NULL && pass_over_others(codec->ops, parameters, error) ? g_steal_pointer(&codec) : NULL;
}

Codec *codec_open_among(const CodecOps *const *formats, Parameters *parameters, GError **error) {
    g_autoptr(Codec) codec = g_new0(Codec, 1);
    if (!read_protocol(formats, parameters, codec, error) ||
        !parameters_flag(parameters, "enable-tidb-extension", &codec->has_tidb_extension, error) ||
        !parameters_flag(parameters, "only-output-updated-columns", &codec->only_updated_columns, error) ||
        !parameters_flag(parameters, "delete-only-output-handle-key-columns", &codec->deletes_only_key,
                         error) ||
        !parameters_flag(parameters, "content-compatible", &codec->is_content_compatible, error) ||
        !parameters_flag(parameters, "replace-invalid-text", &codec->replaces_invalid_text, error) ||
        !read_time_zone(parameters, codec, error))
        return NULL;
    codec->only_updated_columns |= codec->is_content_compatible;
    if (codec->ops->open != NULL && !codec->ops->open(codec, parameters, error))
        return NULL;
    if (codec->ops->check_options != NULL && !codec->ops->check_options(codec, error))
        return NULL;
    return g_steal_pointer(&codec);
}

void codec_free(Codec *codec) {
    if (codec->options != NULL)
        codec->ops->free_options(codec->options);
    g_clear_pointer(&codec->time_zone, g_time_zone_unref);
    g_free(codec);
}

bool codec_fail_invalid_text(GError **error, const char *what, const char *charset) {
    return fail(error,
                "%s holds bytes that are no %s text\nhint: Add replace-invalid-text=true to the sink URI "
                "to get U+FFFD in their place.",
                what, charset);
}

#include "sinks/codec/avro_options.h"

/* `usual` is the mode other than "string". */
static bool read_mode(Parameters *parameters, const char *name, const char *usual, bool *is_text,
                      GError **error) {
    unsigned choice = 0;
    bool is_read =
        parameters_choice(parameters, name, (const char *[]){usual, "string", NULL}, &choice, error);
    *is_text = choice != 0;
    return is_read;
}

bool avro_options_open(Codec *codec, Parameters *parameters, GError **error) {
    AvroOptions *options = g_new0(AvroOptions, 1);
    codec->options = options;
    return schema_registry_open(parameters, &options->registry, error) &&
           read_mode(parameters, "avro-decimal-handling-mode", "precise", &options->has_decimal_text,
                     error) &&
           read_mode(parameters, "avro-bigint-unsigned-handling-mode", "long",
                     &options->has_bigint_unsigned_text, error) &&
           parameters_flag(parameters, "avro-include-before-value", &options->includes_before, error) &&
           parameters_flag(parameters, "avro-enable-watermark", &options->sends_events, error);
}

bool avro_options_check(const Codec *codec, GError **error) {
    if (avro_options(codec)->registry == NULL)
        return fail(error,
                    "protocol=avro needs a schema registry\n"
                    "hint: Add schema-registry=http://host:8081 to --sink-uri, or set it under [sink].");
    return !avro_options(codec)->sends_events || codec->has_tidb_extension ||
           fail(error, "avro-enable-watermark needs the TiDB extension\n"
                       "hint: Add enable-tidb-extension=true to --sink-uri.");
}

void avro_options_free(void *data) {
    AvroOptions *options = data;
    g_clear_pointer(&options->registry, schema_registry_free);
    g_free(options);
}

#include "sinks/codec/debezium_options.h"

static bool read_server_name(Parameters *parameters, DebeziumOptions *options, GError **error) {
    const char *name = parameters_text(parameters, "debezium-server-name");
    options->server_name = g_strdup(name == NULL ? "default" : name);
    return g_regex_match_simple("^[A-Za-z0-9._-]+\\z", options->server_name, 0, 0) ||
           fail(error, "--sink-uri has a debezium-server-name that cannot be part of a schema's name\n"
                       "hint: Use only letters, digits, dots, hyphens and underscores.");
}

static bool read_modes(Parameters *parameters, DebeziumOptions *options, GError **error) {
    static const char *const decimal_modes[] = {"double", "string", "precise", NULL};
    static const char *const unsigned_modes[] = {"long", "string", "precise", NULL};
    static const char *const binary_modes[] = {"base64", "bytes", "base64-url-safe", "hex", NULL};
    unsigned decimal = NUMBER_PLAIN;
    unsigned bigint = NUMBER_PLAIN;
    unsigned binary = BINARY_BASE64;
    if (!parameters_choice(parameters, "debezium-decimal-handling-mode", decimal_modes, &decimal, error) ||
        !parameters_choice(parameters, "debezium-bigint-unsigned-handling-mode", unsigned_modes, &bigint,
                           error) ||
        !parameters_choice(parameters, "debezium-binary-handling-mode", binary_modes, &binary, error))
        return false;
    options->decimal_mode = decimal;
    options->bigint_unsigned_mode = bigint;
    options->binary_mode = binary;
    return true;
}

bool debezium_options_open(Codec *codec, Parameters *parameters, GError **error) {
    DebeziumOptions *options = g_new0(DebeziumOptions, 1);
    codec->options = options;
    options->outputs_old_value = true;
    options->includes_schema_changes = true;
    return read_server_name(parameters, options, error) && read_modes(parameters, options, error) &&
           parameters_flag(parameters, "debezium-disable-schema", &options->disables_schema, error) &&
           parameters_flag(parameters, "debezium-output-old-value", &options->outputs_old_value, error) &&
           parameters_flag(parameters, "debezium-include-start-ts", &options->includes_start_ts, error) &&
           parameters_flag(parameters, "debezium-include-schema-changes", &options->includes_schema_changes,
                           error) &&
           parameters_flag(parameters, "debezium-tombstones-on-delete", &codec->adds_tombstones, error);
}

void debezium_options_free(void *options) {
    g_free(((DebeziumOptions *)options)->server_name);
    g_free(options);
}

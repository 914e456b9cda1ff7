#include "sinks/storage/settings.h"

#include "sinks/codec/canal_json.h"
#include "sinks/storage/layout.h"

enum {
    INDEX_DIGITS_LEAST = 6,
    INDEX_DIGITS_MOST = 20,
    FILE_SIZE_LEAST = 1 << 10,
    FILE_SIZE_DEFAULT = 64 << 20,
    FILE_SIZE_MOST = 512 << 20,
    FLUSH_INTERVAL_LEAST_MS = 100,
    FLUSH_INTERVAL_DEFAULT_MS = 5000,
    FLUSH_INTERVAL_MOST_MS = 600000,
    WORKERS_DEFAULT = 16,
    WORKERS_MOST = 512,
    EXPIRATION_DAYS_MOST = 36500,
    MEMORY_LEAST = 1 << 20,
};

/* As in TiCDC, a number outside the range is taken for its nearer end. */
static bool read_clamped(Parameters *parameters, const char *name, unsigned least, unsigned most,
                         unsigned *value, GError **error) {
    const char *text = parameters_text(parameters, name);
    guint64 number = *value;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &number, NULL))
        return fail(error, "--sink-uri has %s=%s\nhint: Give a number from %u to %u.", name, text, least,
                    most);
    *value = (unsigned)CLAMP(number, least, most);
    return true;
}

static bool read_terminator(StorageSettings *settings, Parameters *parameters, GError **error) {
    const char *text = parameters_text(parameters, "terminator");
    settings->terminator = g_strcmp0(text, "\n") == 0 ? "\n" : "\r\n";
    return text == NULL || g_str_equal(text, settings->terminator) ||
           fail(error, "the terminator is neither LF nor CRLF\nhint: Give \"\\n\" or \"\\r\\n\", which a URI "
                       "writes as %%0A and %%0D%%0A.");
}

static bool read_format(StorageSettings *settings, Parameters *parameters, GError **error) {
    static const CodecOps *const formats[] = {&csv_ops, &canal_json_ops, NULL};
    settings->codec = codec_open_among(formats, parameters, error);
    if (settings->codec == NULL)
        return false;
    if (settings->codec->ops == &csv_ops)
        settings->csv = settings->codec->options;
    return (settings->csv != NULL || csv_skip_parameters(parameters, error)) &&
           read_terminator(settings, parameters, error) &&
           parameters_flag(parameters, "output-raw-change-event", &settings->keeps_updates_whole, error);
}

static bool read_layout(StorageSettings *settings, Parameters *parameters, GError **error) {
    static const char *const separators[] = {"none", "year", "month", "day", NULL};
    unsigned separator = DATE_DAY;
    bool uses_table_ids = false;
    if (!parameters_choice(parameters, "date-separator", separators, &separator, error) ||
        !read_clamped(parameters, "file-index-digit", INDEX_DIGITS_LEAST, INDEX_DIGITS_MOST,
                      &settings->index_digits, error) ||
        !read_clamped(parameters, "file-expiration-days", 0, EXPIRATION_DAYS_MOST, &settings->expiration_days,
                      error) ||
        !parameters_flag(parameters, "use-table-id-as-path", &uses_table_ids, error))
        return false;
    settings->date_separator = separator;
    if (uses_table_ids)
        return fail(error, "the tables of a binlog have no lasting ids\nhint: Remove use-table-id-as-path.");
    return settings->expiration_days == 0 || separator == DATE_DAY ||
           fail(error, "files can expire only if each day has a folder\nhint: Set date-separator to day, or "
                       "remove file-expiration-days.");
}

static bool read_pace(StorageSettings *settings, Parameters *parameters, GError **error) {
    /* TiCDC's. Files wait in memory here, and the backlog in the event store. */
    parameters_text(parameters, "spool-disk-quota");
    parameters_text(parameters, "spool-base-dir");
    uint64_t interval_ms = FLUSH_INTERVAL_DEFAULT_MS;
    if (!parameters_duration_ms(parameters, "flush-interval", 1, G_MAXUINT32, &interval_ms, error))
        return false;
    settings->flush_interval_ms = CLAMP(interval_ms, FLUSH_INTERVAL_LEAST_MS, FLUSH_INTERVAL_MOST_MS);
    return read_clamped(parameters, "file-size", FILE_SIZE_LEAST, FILE_SIZE_MOST, &settings->file_size,
                        error) &&
           read_clamped(parameters, "worker-count", 1, WORKERS_MOST, &settings->worker_count, error);
}

/* The ts of two sources cannot be compared, so each gets a folder of its own. */
static char *store_uri(const Pb__Changefeed *definition) {
    const char *uri = definition->sink_uri;
    int end = (int)strcspn(uri, "?");
    if (definition->leg == NULL)
        return g_strdup(uri);
    g_autofree char *name = layout_escape(definition->leg->source_id);
    g_autofree char *part = g_uri_escape_string(name, NULL, false);
    return g_strdup_printf("%.*s%s%s", end, uri, uri[end - 1] == '/' ? "" : "/", part);
}

bool storage_settings_read(StorageSettings *settings, const Pb__Changefeed *definition, GError **error) {
    *settings = (StorageSettings){
        .index_digits = INDEX_DIGITS_MOST, .file_size = FILE_SIZE_DEFAULT, .worker_count = WORKERS_DEFAULT};
    const char *query = strchr(definition->sink_uri, '?');
    g_autoptr(Parameters) parameters = parameters_parse(query == NULL ? NULL : query + 1, error);
    if (parameters == NULL)
        return false;
    g_autofree char *uri = store_uri(definition);
    settings->store = object_store_open_with(uri, "--sink-uri", parameters, error);
    if (settings->store == NULL || !read_format(settings, parameters, error) ||
        !read_layout(settings, parameters, error) || !read_pace(settings, parameters, error))
        return false;
    object_store_admit_readers(settings->store);
    /* Room to fill one file while the last is on its way. */
    size_t wanted = 2 * (size_t)MAX(settings->file_size, FILE_SIZE_DEFAULT);
    settings->memory_limit = CLAMP(definition->memory_quota / 2, MEMORY_LEAST, wanted);
    return parameters_check_all_known(parameters, error);
}

void storage_settings_clear(StorageSettings *settings) {
    g_clear_pointer(&settings->store, object_store_free);
    g_clear_pointer(&settings->codec, codec_free);
}

#include "appliance/coordinator/sight/exposition.h"

#include <stdbool.h>

struct Exposition {
    GPtrArray *texts;    /* A GString for each metric, in the order of their first samples. */
    GHashTable *by_name; /* The same. */
    GStringChunk *labels;
};

Series exposition_new(void) {
    Exposition *exposition = g_new(Exposition, 1);
    *exposition = (Exposition){.texts = g_ptr_array_new(),
                               .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                               .labels = g_string_chunk_new(4096)};
    return (Series){exposition, ""};
}

char *exposition_finish(Series series) {
    g_autofree Exposition *exposition = series.exposition;
    GString *all = g_string_new(NULL);
    for (guint i = 0; i < exposition->texts->len; i++) {
        g_autoptr(GString) text = exposition->texts->pdata[i];
        g_string_append(all, text->str);
    }
    g_ptr_array_unref(exposition->texts);
    g_hash_table_unref(exposition->by_name);
    g_string_chunk_free(exposition->labels);
    return g_string_free(all, false);
}

Series series_with(Series series, const char *label, const char *value) {
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_autoptr(GString) labels = g_string_new(series.labels);
    g_string_append_printf(labels, "%s%s=\"", labels->len > 0 ? "," : "", label);
    for (const char *next = valid; *next != '\0'; next++) {
        if (*next == '\\' || *next == '"' || *next == '\n')
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *next == '\n' ? 'n' : *next);
    }
    g_string_append_c(labels, '"');
    return (Series){series.exposition, g_string_chunk_insert(series.exposition->labels, labels->str)};
}

static GString *text_of(Series series, const char *name, const char *type, const char *help) {
    GString *text = g_hash_table_lookup(series.exposition->by_name, name);
    if (text != NULL)
        return text;
    text = g_string_new(NULL);
    g_string_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    g_ptr_array_add(series.exposition->texts, text);
    g_hash_table_insert(series.exposition->by_name, (char *)name, text);
    return text;
}

/* Fifteen digits hold every count and every time in milliseconds exactly. */
static const char *format_number(char digits[static G_ASCII_DTOSTR_BUF_SIZE], double value) {
    return g_ascii_formatd(digits, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", value);
}

static void add_sample(GString *text, const char *name, const char *suffix, Series series, double value) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(text, name);
    g_string_append(text, suffix);
    if (series.labels[0] != '\0')
        g_string_append_printf(text, "{%s}", series.labels);
    g_string_append_printf(text, " %s\n", format_number(digits, value));
}

void series_gauge(Series series, const char *name, double value, const char *help) {
    add_sample(text_of(series, name, "gauge", help), name, "", series, value);
}

void series_counter(Series series, const char *name, double value, const char *help) {
    add_sample(text_of(series, name, "counter", help), name, "", series, value);
}

void series_untyped(Series series, const char *name, double value, const char *help) {
    add_sample(text_of(series, name, "untyped", help), name, "", series, value);
}

void series_summary(Series series, const char *name, double sum, double count, const char *help) {
    GString *text = text_of(series, name, "summary", help);
    add_sample(text, name, "_sum", series, sum);
    add_sample(text, name, "_count", series, count);
}

void series_histogram(Series series, const char *name, const LedgerHistogram *histogram, const char *help) {
    GString *text = text_of(series, name, "histogram", help);
    uint64_t count = 0;
    for (unsigned bucket = 0; bucket < LEDGER_BUCKETS; bucket++) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        const char *bound = "+Inf";
        if (bucket < LEDGER_BUCKETS - 1)
            bound = format_number(digits, (double)ledger_bucket_bound_us(bucket) / G_USEC_PER_SEC);
        count += ledger_get(&histogram->counts[bucket]);
        add_sample(text, name, "_bucket", series_with(series, "le", bound), (double)count);
    }
    add_sample(text, name, "_sum", series, (double)ledger_get(&histogram->sum_us) / G_USEC_PER_SEC);
    add_sample(text, name, "_count", series, (double)count);
}

#include "appliance/cli/options.h"

#include "appliance/changefeed/definition.h"

#include <inttypes.h>

#define QUANTITY_MAX 1e15

typedef struct {
    const char *name;
    uint64_t factor;
} Unit;

bool options_parse(int argc, char **argv, const GOptionEntry *entries, const char *summary,
                   const char *examples, GError **error) {
    g_autofree char *name = g_strconcat("ringfeed ", argv[0], NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) rest = g_new0(char *, (gsize)argc + 1);
    for (int i = 0; i < argc; i++)
        rest[i] = g_strdup(argv[i]);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &rest, &cause)) {
        cause->message[strcspn(cause->message, "=")] =
            '\0'; /* A mistyped flag's value may hold a password. */
        return fail(error, "%s\nhint: See `%s --help`.", cause->message, name);
    }
    return rest[1] == NULL ||
           fail(error, "`%s` takes only options, and was given something else\nhint: See `%s --help`.", name,
                name);
}

static bool read_quantity(const char *text, const Unit *units, uint64_t *value) {
    char *end = NULL;
    double number = g_ascii_isdigit(text[0]) ? g_ascii_strtod(text, &end) : -1;
    if (end == NULL)
        return false;
    end += *end == ' ';
    for (const Unit *unit = units; unit->name != NULL; unit++) {
        if (g_ascii_strcasecmp(end, unit->name) == 0 && number * (double)unit->factor <= QUANTITY_MAX) {
            *value = (uint64_t)(number * (double)unit->factor);
            return true;
        }
    }
    return false;
}

bool options_size(const char *flag, const char *text, uint64_t least, uint64_t *value, GError **error) {
    static const Unit units[] = {
        {"", 1},
        {"B", 1},
        {"K", 1ULL << 10},
        {"KB", 1ULL << 10},
        {"KiB", 1ULL << 10},
        {"M", 1ULL << 20},
        {"MB", 1ULL << 20},
        {"MiB", 1ULL << 20},
        {"G", 1ULL << 30},
        {"GB", 1ULL << 30},
        {"GiB", 1ULL << 30},
        {"T", 1ULL << 40},
        {"TB", 1ULL << 40},
        {"TiB", 1ULL << 40},
        {0},
    };
    if (text == NULL || (read_quantity(text, units, value) && *value >= least))
        return true;
    return fail(error,
                "%s cannot be \"%s\"\nhint: Give a size of at least %" PRIu64 " bytes, such as 256MiB.", flag,
                text, least);
}

bool options_duration_ms(const char *flag, const char *text, uint64_t least, uint64_t *value,
                         GError **error) {
    static const Unit units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}, {0}};
    if (text == NULL || (read_quantity(text, units, value) && *value >= least && *value <= UINT32_MAX))
        return true;
    return fail(error,
                "%s cannot be \"%s\"\nhint: Give a time of at least %" PRIu64
                "ms with its unit, such as 5s or 10m.",
                flag, text, least);
}

bool options_percent(const char *flag, const char *text, uint32_t *value, GError **error) {
    guint64 percent = *value;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, 99, &percent, NULL))
        return fail(error, "%s cannot be \"%s\"\nhint: Give a whole number from 1 to 99.", flag, text);
    *value = (uint32_t)percent;
    return true;
}

bool options_mode(const char *text, Pb__Changefeed__Mode *value, GError **error) {
    return text == NULL || definition_read_mode("--mode", text, value, error);
}

bool options_ts(const char *flag, const char *text, uint64_t *value, GError **error) {
    return text == NULL || g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, value, NULL) ||
           definition_read_position(text, NULL, value) ||
           fail(error, "%s cannot be \"%s\"\nhint: Give a ts, such as a checkpoint_ts, or FILE:OFFSET.", flag,
                text);
}

GOptionEntry *options_join(const GOptionEntry *const *tables) {
    GArray *all = g_array_new(true, true, sizeof(GOptionEntry));
    for (const GOptionEntry *const *table = tables; *table != NULL; table++) {
        for (const GOptionEntry *entry = *table; entry->long_name != NULL; entry++)
            g_array_append_vals(all, entry, 1);
    }
    return (GOptionEntry *)(void *)g_array_free(all, false);
}

const char *options_data_dir(const char *given) {
    const char *inherited = g_getenv("RINGFEED_DATA_DIR");
    if (given != NULL)
        return given;
    return inherited == NULL || inherited[0] == '\0' ? DEFAULT_DATA_DIR : inherited;
}

void options_hide_passwords(int argc, char **argv) {
    for (int i = 0; i < argc; i++) {
        char *scheme_end = strstr(argv[i], "://");
        char *colon = scheme_end == NULL ? NULL : strchr(scheme_end + 1, ':');
        const char *at = colon == NULL ? NULL : strrchr(colon, '@');
        char *query = scheme_end == NULL ? NULL : strchr(scheme_end, '?');
        if (at != NULL)
            memset(colon + 1, 'x', (size_t)(at - colon - 1));
        if (query != NULL)
            memset(query + 1, 'x', strlen(query + 1));
    }
}

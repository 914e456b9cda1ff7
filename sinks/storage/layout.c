#include "sinks/storage/layout.h"

#include <inttypes.h>

static bool is_special(const char *next) {
    return g_ascii_iscntrl(*next) || strchr("/\\%", *next) != NULL;
}

static char *escape(const char *name, bool marks_first) {
    if (*name == '\0')
        return g_strdup("%00");
    GString *part = g_string_new(NULL);
    bool is_text = g_utf8_validate(name, -1, NULL);
    for (const char *next = name; *next != '\0'; next++) {
        if (is_special(next) || (next == name && marks_first) || (!is_text && !g_ascii_isprint(*next)))
            g_string_append_printf(part, "%%%02X", (uint8_t)*next);
        else
            g_string_append_c(part, *next);
    }
    return g_string_free(part, false);
}

char *layout_escape(const char *name) {
    return escape(name, *name == '.');
}

char *layout_folder(const char *database, const char *table) {
    bool is_taken = g_str_equal(database, LAYOUT_METADATA) || g_str_equal(database, "lost+found");
    g_autofree char *outer = escape(database, is_taken || *database == '.');
    g_autofree char *inner = layout_escape(table);
    return *table == '\0' ? g_strconcat(outer, "/", NULL) : g_strconcat(outer, "/", inner, "/", NULL);
}

char *layout_schema_key(const char *folder, uint64_t version, uint32_t crc) {
    return g_strdup_printf("%s" LAYOUT_SCHEMA_PREFIX "%" PRIu64 "_%010" PRIu32 ".json", folder, version, crc);
}

/* These two move *text on if they find what they look for. */
static bool take_text(const char **text, const char *wanted) {
    bool is_there = g_str_has_prefix(*text, wanted);
    *text += is_there ? strlen(wanted) : 0;
    return is_there;
}

static bool take_number(const char **text, uint64_t *number) {
    if (!g_ascii_isdigit(**text))
        return false;
    *number = g_ascii_strtoull(*text, (char **)text, 10);
    return *number != UINT64_MAX;
}

bool layout_read_schema_key(const char *key, uint64_t *version, uint32_t *crc) {
    const char *rest = g_strrstr(key, "/" LAYOUT_SCHEMA_PREFIX);
    uint64_t number = 0;
    bool is_schema = rest != NULL && take_text(&rest, "/" LAYOUT_SCHEMA_PREFIX) &&
                     take_number(&rest, version) && take_text(&rest, "_") && take_number(&rest, &number) &&
                     g_str_equal(rest, ".json");
    *crc = (uint32_t)number;
    return is_schema;
}

char *layout_date(const StorageSettings *settings, int64_t unix_s) {
    static const char *const formats[] = {
        [DATE_NONE] = "", [DATE_YEAR] = "%Y", [DATE_MONTH] = "%Y-%m", [DATE_DAY] = "%Y-%m-%d"};
    GTimeZone *zone = settings->codec->time_zone;
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(unix_s);
    g_autoptr(GDateTime) local = zone == NULL ? g_date_time_ref(utc) : g_date_time_to_timezone(utc, zone);
    return g_date_time_format(local, formats[settings->date_separator]);
}

char *layout_data_folder(const char *folder, uint64_t version, const char *date) {
    return g_strdup_printf("%s%" PRIu64 "/%s%s", folder, version, date, *date == '\0' ? "" : "/");
}

char *layout_data_name(const StorageSettings *settings, uint64_t number) {
    return g_strdup_printf("CDC%0*" PRIu64 ".%s", (int)settings->index_digits, number,
                           settings->csv != NULL ? "csv" : "json");
}

bool layout_read_data_name(const char *name, uint64_t *number) {
    return take_text(&name, "CDC") && take_number(&name, number) && *name == '.';
}

bool layout_is_older(const char *key, const char *day) {
    g_autoptr(GRegex) pattern =
        g_regex_new("^[^/]+/[^/]+/\\d+/(\\d{4}-\\d\\d-\\d\\d)/(CDC\\d+\\.(csv|json)|meta/CDC\\.index)\\z",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, key, 0, &match))
        return false;
    g_autofree char *its_day = g_match_info_fetch(match, 1);
    return strcmp(its_day, day) < 0;
}

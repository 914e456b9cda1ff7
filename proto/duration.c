#include "proto/duration.h"

#include <glib.h>

#define NS_PER_MS 1e6
#define DURATION_MAX_NS 9e18

static double take_time_unit(const char **text) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_str_has_prefix(*text, units[i].name)) {
            *text += strlen(units[i].name);
            return units[i].ns;
        }
    }
    return 0;
}

bool duration_parse_ms(const char *text, uint64_t *out) {
    double total_ns = 0;
    do {
        char *end = NULL;
        double number = g_ascii_strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789."))
            return false;
        text = end + (*end == ' ');
        double unit_ns = take_time_unit(&text);
        if (unit_ns == 0)
            return false;
        total_ns += number * unit_ns;
        text += *text == ' ';
    } while (*text != '\0');
    if (total_ns > DURATION_MAX_NS)
        return false;
    *out = (uint64_t)((total_ns + NS_PER_MS - 1) / NS_PER_MS);
    return true;
}

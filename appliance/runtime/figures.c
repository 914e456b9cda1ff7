#include "appliance/runtime/figures.h"

#include <glib.h>
#include <math.h>

G_GNUC_PRINTF(1, 2) static Figure figure_of(const char *format, ...) {
    Figure figure;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

Figure figure_duration(double ms) {
    double seconds = floor(ms / 1000);
    double minutes = floor(seconds / 60);
    double hours = floor(minutes / 60);
    if (ms > 0 && ms < 10)
        return figure_of("%.1f ms", ms);
    if (seconds < 1)
        return figure_of("%.0f ms", ms);
    if (minutes < 1)
        return figure_of("%.1f s", ms / 1000);
    if (hours < 1)
        return figure_of("%.0f min %.0f s", minutes, fmod(seconds, 60));
    if (hours < 24)
        return figure_of("%.0f h %.0f min", hours, fmod(minutes, 60));
    return figure_of("%.0f d %.0f h", floor(hours / 24), fmod(hours, 24));
}

Figure figure_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    while (bytes >= 1024 && unit + 1 < G_N_ELEMENTS(units)) {
        bytes /= 1024;
        unit++;
    }
    return figure_of("%.*f %s", unit == 0 ? 0 : 1, bytes, units[unit]);
}

Figure figure_count(double count) {
    if (count >= 1e6)
        return figure_of("%.1fM", count / 1e6);
    if (count >= 1e4)
        return figure_of("%.1fk", count / 1e3);
    return figure_of("%.*f", count > 0 && count < 1 ? 1 : 0, count);
}

Figure figure_percent(double share) {
    return figure_of("%.0f%%", share * 100);
}

/* Quantities as a person reads them. `figure_bytes(n).text` lasts until the end of its statement. */
#pragma once

typedef struct {
    char text[32];
} Figure;

/* "0.4 ms", "3.2 s", "4 min 10 s", "2 h 5 min" */
Figure figure_duration(double ms);
/* "512 B", "1.5 MiB" */
Figure figure_bytes(double bytes);
/* "0.5", "950", "12.3k", "1.2M" */
Figure figure_count(double count);
/* "37%" for 0.37 */
Figure figure_percent(double share);

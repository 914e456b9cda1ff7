/* Help with messages about what a user wrote. */
#pragma once

/* The one of the NULL-ended `names` that takes the fewest edits, whatever the case. NULL if there is none. */
const char *spelling_nearest(const char *name, const char *const *names);

/* A new string: `text` in double quotes, cut short if long, and with nothing that a terminal would obey. */
char *spelling_quote(const char *text);

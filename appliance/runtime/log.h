#pragma once

/* Sends GLib's log (g_message, g_warning) to standard error, each line with the time and `process_name`. */
void log_init(const char *process_name);

/* Blanks the control characters but line ends, so that users' data cannot steer a terminal. Returns `text`.
 */
char *log_make_printable(char *text);

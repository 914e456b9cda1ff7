#pragma once

/* Sends GLib's log (g_message, g_warning) to standard error, each line with the time and `process_name`. */
void log_init(const char *process_name);

/* Each checks one text of a configuration, by handing it to the code that will use it. */
#pragma once

#include "proto/error.h"

bool check_table_rule(const char *text, GError **error);
bool check_column_rule(const char *text, GError **error);
bool check_event_name(const char *text, GError **error);
/* Case does not count. */
bool check_choice(const char *text, const char *const *choices, GError **error);

/* Prints binary JSON as MySQL does. */
#pragma once

#include "proto/json_binary.h"

/* Appends a value of an opened document. The text is one line and holds no NUL. */
void json_text_add(const JsonValue *value, Buffer *out);

/* Appends a date, time, datetime or timestamp without its quotes. */
void json_text_add_time(const JsonValue *value, Buffer *out);

/* Appends the escape that stands for a character inside a string. */
void json_text_add_escape(uint16_t character, Buffer *out);

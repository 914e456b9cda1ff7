/* MariaDB prints a default that is one function call bare, as in DEFAULT curdate(). MySQL takes it only in
 * parentheses, which MariaDB takes too. */
#pragma once

#include "appliance/sources/mysql/ddl_scanner.h"
#include "proto/buffer.h"

/* Appends the CREATE TABLE with each such default in parentheses. */
void call_defaults_enclose(Slice text, const ScanContext *context, Buffer *out);

/* MySQL marks the CREATE TABLE of a CREATE ... SELECT with START TRANSACTION. It stands among the table
 * options, so a COMMENT or a PARTITION BY may follow it, and then cutting the text short cannot remove it. */
#pragma once

#include "appliance/sources/mysql/ddl_scanner.h"

/* Overwrites the mark in a CREATE TABLE with spaces, so that the offsets of scanned names still hold.
 * False if there is none. */
bool create_select_blank_mark(uint8_t *text, size_t size, const ScanContext *context);

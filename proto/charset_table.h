/* What charset.c needs to know of each character set. Private to the charset module. */
#pragma once

#include "proto/charset.h"

/* How the length of a character follows from its bytes. */
typedef enum {
    SHAPE_ONE_BYTE,
    SHAPE_UTF8MB3,
    SHAPE_UTF8MB4,
    SHAPE_UCS2,
    SHAPE_UTF16,
    SHAPE_UTF16LE,
    SHAPE_UTF32,
    SHAPE_DOUBLE_BYTE,
    SHAPE_SHIFT_JIS,
    SHAPE_EUC_JP,
    SHAPE_GB18030,
} CharsetShape;

/* A character that the servers map differently from iconv, or a run of such characters whose bytes and code
 * points both count up. A list of them ends with a zero. */
typedef struct {
    uint32_t bytes; /* Read as a big-endian number. */
    uint16_t code_point;
    uint8_t followers; /* How many more the run has. */
} CharsetOverride;

struct Charset {
    const char *name;
    const char *iconv_name; /* NULL if the bytes are taken as UTF-8 already. */
    CharsetShape shape;
    const CharsetOverride *overrides; /* May be NULL. */
};

/* UCS-2, UTF-16 and UTF-32. */
static inline bool charset_is_wide(const Charset *charset) {
    return charset->shape >= SHAPE_UCS2 && charset->shape <= SHAPE_UTF32;
}

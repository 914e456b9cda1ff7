/* Compares text as the servers' collations do, as far as that can be known without their tables. Text is
 * UTF-8, except under the binary collation. */
#pragma once

#include "proto/charset.h"

typedef enum {
    FAMILY_UNKNOWN,
    FAMILY_BYTES,
    FAMILY_CODE_POINTS, /* The _bin collations. */
    FAMILY_GENERAL,     /* Unicode's _general_ci. */
    FAMILY_SWEDISH,
    FAMILY_CASELESS, /* Of these, only that case does not count in ASCII. */
    FAMILY_UCA_400,  /* _unicode_ci */
    FAMILY_UCA_520,
    FAMILY_UCA_900, /* And 1400. */
} CollationFamily;

typedef struct {
    uint32_t id;
    CollationFamily family;
    bool pads;         /* Spaces at the end do not count. */
    bool is_unicode;   /* Its character set's order is that of the code points. */
    bool sees_accents; /* For the UCA families. */
    bool sees_case;
} Collation;

typedef enum {
    ORDER_LESS = -1,
    ORDER_EQUAL = 0,
    ORDER_GREATER = 1,
    ORDER_UNEQUAL, /* But which comes first is not known. */
    ORDER_UNKNOWN,
} Order;

typedef enum {
    MATCH_NO,
    MATCH_YES,
    MATCH_UNKNOWN,
} Match;

Collation collation_of_id(uint32_t id);
/* 0 unless it is one that COLLATE may name. */
uint32_t collation_id_of_name(const char *name);
/* Those names, and then NULL. */
const char *const *collation_names(void);

/* Takes the first character, or under the binary collation the first byte, off a text that is not empty. */
gunichar collation_take_character(const Collation *collation, Slice *text);

Order collation_compare(const Collation *collation, Slice a, Slice b);
/* `escape` may be 0 for none. */
Match collation_like(const Collation *collation, Slice text, Slice pattern, gunichar escape);

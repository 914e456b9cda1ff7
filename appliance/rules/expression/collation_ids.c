/* Which family each collation belongs to. A language's own rules put it in none, and so does sjis,
 * which has two backslashes. */
#include "appliance/rules/expression/collation.h"

enum {
    NO_PAD_OFFSET = 1024, /* MariaDB's NO PAD twin of a collation has this added to its id. */
    UCA_1400_FIRST = 2048,
    UCA_1400_PER_CHARSET = 256,
    UCA_1400_VARIANTS = 8, /* Those of the root language come first. */
    UCA_1400_CS = 1 << 0,
    UCA_1400_AS = 1 << 1,
    UCA_1400_NO_PAD = 1 << 2,
    UTF8MB4_0900_AI_CI = 255,
    UTF8MB4_0900_AS_CS = 278,
    UTF8MB4_0900_AS_CI = 305,
    UTF8MB4_0900_BIN = 309,
};

/* Each list ends with 0. */
static const uint16_t *const ids_by_family[] = {
    [FAMILY_BYTES] = (const uint16_t[]){COLLATION_BINARY, 0},
    [FAMILY_CODE_POINTS] = (const uint16_t[]){43, 46, 47, 50, 53, 55, 58, 61, 62,  64,
                                              65, 66, 67, 68, 69, 70, 71, 72, 73,  74,
                                              75, 77, 78, 79, 80, 81, 82, 83, 84,  85,
                                              86, 87, 89, 90, 91, 93, 96, 98, 249, UTF8MB4_0900_BIN,
                                              0},
    [FAMILY_GENERAL] = (const uint16_t[]){11, 33, 35, 45, 54, 56, 60, 0},
    [FAMILY_SWEDISH] = (const uint16_t[]){8, 0},
    [FAMILY_CASELESS] = (const uint16_t[]){1, 5, 9, 12, 15, 19, 24, 26, 28, 31, 48, 51, 94, 95, 97, 248, 0},
    [FAMILY_UCA_400] = (const uint16_t[]){101, 128, 160, 192, 224, 0},
    [FAMILY_UCA_520] = (const uint16_t[]){123, 150, 182, 214, 246, 0},
    [FAMILY_UCA_900] = (const uint16_t[]){UTF8MB4_0900_AI_CI, UTF8MB4_0900_AS_CS, UTF8MB4_0900_AS_CI, 0},
};

static const char *const names[] = {"binary",
                                    "utf8mb4_bin",
                                    "utf8mb4_0900_bin",
                                    "utf8mb4_general_ci",
                                    "utf8mb4_unicode_ci",
                                    "utf8mb4_unicode_520_ci",
                                    "utf8mb4_0900_ai_ci",
                                    "utf8mb4_0900_as_ci",
                                    "utf8mb4_0900_as_cs",
                                    NULL};
static const uint16_t ids_of_names[] = {
    COLLATION_BINARY,  46, UTF8MB4_0900_BIN, 45, 224, 246, UTF8MB4_0900_AI_CI, UTF8MB4_0900_AS_CI,
    UTF8MB4_0900_AS_CS};

static CollationFamily family_of(uint32_t id) {
    for (CollationFamily family = FAMILY_BYTES; family < G_N_ELEMENTS(ids_by_family); family++) {
        for (const uint16_t *member = ids_by_family[family]; *member != 0; member++) {
            if (*member == id)
                return family;
        }
    }
    return FAMILY_UNKNOWN;
}

Collation collation_of_id(uint32_t id) {
    const Charset *charset = charset_of_collation(id);
    Collation collation = {.id = id};
    if (charset == NULL)
        return collation;
    collation.is_unicode =
        g_str_has_prefix(charset_name(charset), "utf") || g_str_equal(charset_name(charset), "ucs2");
    if (id >= UCA_1400_FIRST) {
        collation.family = id % UCA_1400_PER_CHARSET < UCA_1400_VARIANTS ? FAMILY_UCA_900 : FAMILY_UNKNOWN;
        collation.pads = (id & UCA_1400_NO_PAD) == 0;
        collation.sees_accents = (id & UCA_1400_AS) != 0;
        collation.sees_case = (id & UCA_1400_CS) != 0;
        return collation;
    }
    collation.family = family_of(id % NO_PAD_OFFSET);
    collation.pads = id < UTF8MB4_0900_AI_CI && id != COLLATION_BINARY;
    collation.sees_accents = id == UTF8MB4_0900_AS_CS || id == UTF8MB4_0900_AS_CI;
    collation.sees_case = id == UTF8MB4_0900_AS_CS;
    return collation;
}

uint32_t collation_id_of_name(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(ids_of_names); i++) {
        if (g_ascii_strcasecmp(name, names[i]) == 0)
            return ids_of_names[i];
    }
    return 0;
}

const char *const *collation_names(void) {
    return names;
}

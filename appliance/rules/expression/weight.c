#include "appliance/rules/expression/weight.h"

enum {
    ASCII_END = 0x80,
    NO_BREAK_SPACE = 0xa0,
    FULL_WIDTH_OFFSET = 0xfee0,
    KATAKANA_OFFSET = 0x60,
    REPLACEMENT_CHARACTER = 0xfffd,
    FIRST_GREEK = 0x370,
};

typedef struct {
    gunichar first;
    gunichar last;
} Range;

/* A list of ranges ends with {0}. */
static bool is_in(gunichar character, const Range *ranges) {
    for (; ranges->last != 0; ranges++) {
        if (character >= ranges->first && character <= ranges->last)
            return true;
    }
    return false;
}

static const Range han_and_hangul[] = {{0x4e00, 0x9fa5}, {0xac00, 0xd7a3}, {0}};

static Weight ordered(uint32_t key) {
    return (Weight){WEIGHT_ORDERED, key, 0};
}

static Weight distinct(uint32_t key) {
    return (Weight){WEIGHT_DISTINCT, key, 0};
}

static gunichar without_accents(gunichar character) {
    gunichar base = character;
    g_unichar_fully_decompose(character, false, &base, 1);
    return base;
}

static Weight general_weight(gunichar character) {
    static const Range folded[] = {{0, 0x17f},       {0x1a0, 0x233},   {0x386, 0x386},
                                   {0x388, 0x3ce},   {0x400, 0x489},   {0x531, 0x5ff},
                                   {0x1e00, 0x1ef9}, {0xff00, 0xffff}, {0}};
    static const Range irregular[] = {
        {0x180, 0x530}, {0x1efa, 0x1fff}, {0x2100, 0x21ff}, {0x2400, 0x24ff}, {0}};
    if (character < ASCII_END)
        return ordered((uint32_t)g_ascii_toupper((char)character));
    if (character == U'ß')
        return ordered('S');
    if (character == U'й' || character == U'Й')
        return ordered(U'Й');
    if (is_in(character, folded))
        return ordered(g_unichar_toupper(without_accents(character)));
    if (is_in(character, irregular))
        return (Weight){WEIGHT_FOREIGN, character, 0};
    return ordered(character > 0xffff ? REPLACEMENT_CHARACTER : character);
}

static Weight swedish_weight(gunichar character) {
    static const uint8_t from_c0[] = "AAAA\\[\\CEEEEIIIIDNOOOO]\xd7\xd8UUUYY\xde\xdf"
                                     "AAAA\\[\\CEEEEIIIIDNOOOO]\xf7\xd8UUUYY\xde\xff";
    if (character > 0xff)
        return distinct(character);
    if (character >= 0xc0)
        return ordered(from_c0[character - 0xc0]);
    return ordered((uint8_t)g_ascii_toupper((char)character));
}

static Weight caseless_weight(gunichar character) {
    if (character < ASCII_END)
        return distinct((uint32_t)g_ascii_toupper((char)character));
    return is_in(character, han_and_hangul) ? distinct(character) : (Weight){WEIGHT_UNKNOWN, character, 0};
}

static Weight uca_ascii_weight(CollationFamily family, char character) {
    if (g_ascii_isalnum(character))
        return ordered((uint32_t)g_ascii_toupper(character));
    /* These are fewer than the code of '0', so they come before the digits. */
    const char *signs = family == FAMILY_UCA_900 ? "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
                                                 : "\t\n\v\f\r `^_-,;:!?.'\"()[]{}@*/\\&#%+<=>|~$";
    const char *place = character == '\0' ? NULL : strchr(signs, character);
    return place == NULL ? (Weight){WEIGHT_IGNORED, 0, 0} : ordered((uint32_t)(place - signs) + 1);
}

/* For a Latin letter that has no accents left. */
static Weight uca_latin_weight(CollationFamily family, gunichar letter) {
    static const struct {
        gunichar letter;
        char keys[3];
        CollationFamily since; /* Before that it was a letter of its own. */
    } spelled[] = {
        {U'ß', "SS", FAMILY_UCA_400}, {U'œ', "OE", FAMILY_UCA_400}, {U'ĳ', "IJ", FAMILY_UCA_400},
        {U'æ', "AE", FAMILY_UCA_520}, {U'ð', "D", FAMILY_UCA_520},  {U'đ', "D", FAMILY_UCA_520},
        {U'ø', "O", FAMILY_UCA_520},  {U'ħ', "H", FAMILY_UCA_520},  {U'ł', "L", FAMILY_UCA_520},
        {U'ª', "A", FAMILY_UCA_400},  {U'º', "O", FAMILY_UCA_400},
    };
    if (letter < ASCII_END)
        return uca_ascii_weight(family, (char)letter);
    if (letter == U'ẞ' && family == FAMILY_UCA_400) /* It came later. */
        return (Weight){WEIGHT_UNKNOWN, letter, 0};
    gunichar lower = g_unichar_tolower(letter);
    for (size_t i = 0; i < G_N_ELEMENTS(spelled); i++) {
        if (spelled[i].letter == lower)
            return family < spelled[i].since
                       ? distinct(lower)
                       : (Weight){WEIGHT_ORDERED, (uint8_t)spelled[i].keys[0], (uint8_t)spelled[i].keys[1]};
    }
    bool is_own_letter = lower == U'þ' || lower == U'ı' || lower == U'ŋ' || lower == U'ə';
    return is_own_letter ? distinct(lower) : (Weight){WEIGHT_UNKNOWN, letter, 0};
}

static gunichar uca_cyrillic_key(CollationFamily family, gunichar character) {
    gunichar upper = g_unichar_toupper(character);
    bool drops_accent =
        family == FAMILY_UCA_900 ? upper != U'Й' : upper == U'Ѐ' || upper == U'Ё' || upper == U'Ѝ';
    return drops_accent ? without_accents(upper) : upper;
}

static gunichar uca_kana_key(gunichar character) {
    gunichar hiragana = without_accents(character > U'ゔ' ? character - KATAKANA_OFFSET : character);
    bool is_small = g_utf8_strchr("ぁぃぅぇぉっゃゅょゎ", -1, hiragana) != NULL;
    return hiragana + is_small;
}

/* Whether a letter or a sign is sure not to be a form of some other. */
static bool stands_alone(gunichar character) {
    static const Range forms[] = {{0x6de, 0x6de},     {0x180a, 0x180a},   {0x1cd3, 0x1cf3},
                                  {0x214d, 0x214d},   {0x2e80, 0x2fff},   {0x3005, 0x3007},
                                  {0x3021, 0x33ff},   {0xfe73, 0xfe73},   {0x1b000, 0x1b2ff},
                                  {0x1f100, 0x1f1e5}, {0x1f200, 0x1f2ff}, {0}};
    GUnicodeType type = g_unichar_type(character);
    bool is_letter = type == G_UNICODE_OTHER_LETTER || type == G_UNICODE_UPPERCASE_LETTER ||
                     type == G_UNICODE_LOWERCASE_LETTER;
    bool is_sign = g_unichar_ispunct(character) && type != G_UNICODE_MODIFIER_SYMBOL && character != U'·';
    gunichar plain = 0;
    g_unichar_fully_decompose(character, true, &plain, 1);
    return (is_letter || is_sign) && plain == character && !is_in(character, forms);
}

static Weight uca_weight(CollationFamily family, gunichar character) {
    static const Range ignored[] = {
        {0x80, 0x84},     {0x86, 0x9f}, {0x300, 0x357}, {0x200b, 0x200f}, {0xfe00, 0xfe0f},
        {0xfeff, 0xfeff}, {0}};
    static const Range greek[] = {{0x386, 0x386}, {0x388, 0x38a}, {0x38c, 0x38c},
                                  {0x38e, 0x3a1}, {0x3a3, 0x3ce}, {0}};
    static const Range kana[] = {{0x3041, 0x3094}, {0x30a1, 0x30f4}, {0}};
    static const Range arabic[] = {{0x621, 0x63a}, {0x641, 0x64a}, {0}};
    if (character < ASCII_END)
        return uca_ascii_weight(family, (char)character);
    if (character == NO_BREAK_SPACE || character == U'　')
        return uca_ascii_weight(family, ' ');
    if (character >= U'！' && character <= U'～')
        return uca_ascii_weight(family, (char)(character - FULL_WIDTH_OFFSET));
    if (is_in(character, ignored))
        return (Weight){WEIGHT_IGNORED, 0, 0};
    if (g_unichar_get_script(character) == G_UNICODE_SCRIPT_LATIN)
        return uca_latin_weight(family, without_accents(character));
    if (is_in(character, greek))
        return distinct(g_unichar_toupper(without_accents(character)));
    if (character >= U'Ѐ' && character <= U'џ')
        return distinct(uca_cyrillic_key(family, character));
    if (is_in(character, kana))
        return distinct(uca_kana_key(character));
    if (character >= 0x5d0 && character <= 0x5ea) /* A Hebrew letter's final form comes just before it. */
        return distinct(character + (g_utf8_strchr("\u05da\u05dd\u05df\u05e3\u05e5", -1, character) != NULL));
    if (is_in(character, han_and_hangul) || is_in(character, arabic))
        return distinct(character);
    return (Weight){stands_alone(character) ? WEIGHT_FOREIGN : WEIGHT_UNKNOWN, character, 0};
}

Weight weight_of(const Collation *collation, gunichar character) {
    switch (collation->family) {
    case FAMILY_BYTES:
        return ordered(character);
    case FAMILY_CODE_POINTS:
        return collation->is_unicode || character < ASCII_END ? ordered(character) : distinct(character);
    case FAMILY_GENERAL:
        return general_weight(character);
    case FAMILY_SWEDISH:
        return swedish_weight(character);
    case FAMILY_CASELESS:
        return caseless_weight(character);
    case FAMILY_UNKNOWN:
        return (Weight){WEIGHT_UNKNOWN, character, 0};
    default:
        return uca_weight(collation->family, character);
    }
}

static Order compare_foreign(gunichar foreign, Weight other) {
    bool differs = other.kind == WEIGHT_ORDERED ? other.key < ASCII_END
                   : other.kind == WEIGHT_DISTINCT
                       ? g_unichar_get_script(foreign) != g_unichar_get_script(other.key)
                       : false;
    return differs ? ORDER_UNEQUAL : ORDER_UNKNOWN;
}

Order weight_compare(const Collation *collation, Weight a, Weight b) {
    if (a.kind == WEIGHT_UNKNOWN || b.kind == WEIGHT_UNKNOWN)
        return ORDER_UNKNOWN;
    if (a.kind == WEIGHT_FOREIGN || b.kind == WEIGHT_FOREIGN)
        return a.kind == WEIGHT_FOREIGN ? compare_foreign(a.key, b) : compare_foreign(b.key, a);
    if (a.kind == b.kind && a.key == b.key)
        return ORDER_EQUAL;
    /* The UCA puts the letters of other scripts after the Latin ones. */
    bool has_other_script =
        collation->family >= FAMILY_UCA_400 && a.kind != b.kind && MAX(a.key, b.key) >= FIRST_GREEK;
    if ((a.kind == WEIGHT_ORDERED && b.kind == WEIGHT_ORDERED) || has_other_script)
        return a.key < b.key ? ORDER_LESS : ORDER_GREATER;
    return ORDER_UNEQUAL;
}

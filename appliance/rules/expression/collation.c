#include "appliance/rules/expression/weight.h"

/* Walks a text weight by weight. */
typedef struct {
    Slice rest;
    gunichar character;
    Weight weight;
    bool has_ended;  /* `weight` is then a space's. */
    bool may_merge;  /* With what follows it, into a letter that has another weight. */
    bool is_unusual; /* Some character so far had no weight, or two. */
} Cursor;

gunichar collation_take_character(const Collation *collation, Slice *text) {
    gunichar character = text->data[0];
    size_t size = 1;
    if (character >= 0x80 && collation->family != FAMILY_BYTES) {
        size = MIN((size_t)g_utf8_skip[character], text->size);
        character = g_utf8_get_char_validated((const char *)text->data, (gssize)size);
    }
    wire_skip(text, size);
    return g_unichar_validate(character) ? character : 0xfffd;
}

static bool is_followed_by_mark(const Collation *collation, Slice rest) {
    if (rest.size == 0)
        return false;
    gunichar next = collation_take_character(collation, &rest);
    bool is_jamo = g_unichar_get_script(next) == G_UNICODE_SCRIPT_HANGUL && (next < U'가' || next > U'힣');
    return g_unichar_ismark(next) || is_jamo;
}

static void advance(const Collation *collation, Cursor *cursor) {
    if (cursor->weight.second_key != 0) {
        cursor->weight = (Weight){WEIGHT_ORDERED, cursor->weight.second_key, 0};
        return;
    }
    do {
        cursor->has_ended = cursor->rest.size == 0;
        cursor->character = cursor->has_ended ? ' ' : collation_take_character(collation, &cursor->rest);
        cursor->weight = weight_of(collation, cursor->character);
        cursor->is_unusual |= cursor->weight.kind == WEIGHT_IGNORED || cursor->weight.second_key != 0;
    } while (cursor->weight.kind == WEIGHT_IGNORED);
    cursor->may_merge = collation->family >= FAMILY_UCA_400 && cursor->weight.kind != WEIGHT_ORDERED &&
                        is_followed_by_mark(collation, cursor->rest);
}

static Order compare_step(const Collation *collation, const Cursor *a, const Cursor *b) {
    if ((a->has_ended || b->has_ended) && !collation->pads) {
        if (a->weight.kind == WEIGHT_UNKNOWN || b->weight.kind == WEIGHT_UNKNOWN)
            return ORDER_UNKNOWN; /* It may be one that is ignored. */
        return a->has_ended ? ORDER_LESS : ORDER_GREATER;
    }
    if ((a->may_merge || b->may_merge) && a->weight.kind != WEIGHT_ORDERED &&
        b->weight.kind != WEIGHT_ORDERED)
        return ORDER_UNKNOWN;
    if (a->character == b->character && a->weight.kind == b->weight.kind && a->weight.key == b->weight.key)
        return ORDER_EQUAL;
    return weight_compare(collation, a->weight, b->weight);
}

/* For two characters of one weight: whether the collation tells them apart all the same. */
static Order compare_finely(const Collation *collation, gunichar a, gunichar b) {
    if (a == b || (!collation->sees_accents && !collation->sees_case))
        return ORDER_EQUAL;
    bool are_latin = g_unichar_isalpha(a) && g_unichar_isalpha(b) && MAX(a, b) < U'İ' && a != U'ª' &&
                     a != U'º' && b != U'ª' && b != U'º';
    if (g_unichar_tolower(a) == g_unichar_tolower(b) && (are_latin || MIN(a, b) >= U'Α'))
        return collation->sees_case ? ORDER_UNEQUAL : ORDER_EQUAL;
    return are_latin && collation->sees_accents ? ORDER_UNEQUAL : ORDER_UNKNOWN;
}

Order collation_compare(const Collation *collation, Slice a_text, Slice b_text) {
    if (slice_equal(a_text, b_text))
        return ORDER_EQUAL;
    Cursor a = {.rest = a_text};
    Cursor b = {.rest = b_text};
    Order fine = ORDER_EQUAL;
    for (;;) {
        advance(collation, &a);
        advance(collation, &b);
        if (a.has_ended && b.has_ended)
            break;
        Order order = compare_step(collation, &a, &b);
        if (order != ORDER_EQUAL)
            return order;
        Order step = compare_finely(collation, a.character, b.character);
        fine = MAX(fine, step);
    }
    bool is_fine = collation->sees_accents || collation->sees_case;
    return is_fine && (a.is_unusual || b.is_unusual) ? ORDER_UNKNOWN : fine;
}

/* LIKE goes character by character: nothing is ignored, and ß is not ss. */
static Match match_character(const Collation *collation, gunichar a, gunichar b) {
    if (a == b)
        return MATCH_YES;
    Weight a_weight = weight_of(collation, a);
    Weight b_weight = weight_of(collation, b);
    Order order = weight_compare(collation, a_weight, b_weight);
    if (order == ORDER_EQUAL)
        order = a_weight.second_key != b_weight.second_key || a_weight.kind == WEIGHT_IGNORED
                    ? ORDER_UNKNOWN
                    : compare_finely(collation, a, b);
    return order == ORDER_EQUAL ? MATCH_YES : order == ORDER_UNKNOWN ? MATCH_UNKNOWN : MATCH_NO;
}

typedef struct {
    const Collation *collation;
    gunichar escape;
    bool assumes_match; /* For two characters of which it is not known. */
    bool has_assumed;
} Liking;

/* Takes one element, which is no %, off the pattern and one character off the text. */
static bool take_match(Liking *liking, Slice *text, Slice *pattern) {
    gunichar wanted = collation_take_character(liking->collation, pattern);
    gunichar found = collation_take_character(liking->collation, text);
    if (wanted == liking->escape && liking->escape != 0 && pattern->size > 0)
        wanted = collation_take_character(liking->collation, pattern);
    else if (wanted == '_')
        return true;
    Match match = match_character(liking->collation, found, wanted);
    liking->has_assumed |= match == MATCH_UNKNOWN;
    return match == MATCH_UNKNOWN ? liking->assumes_match : match == MATCH_YES;
}

/* After a mismatch only the last % needs to take more, so the time is at most text times pattern. */
static bool is_like(Liking *liking, Slice text, Slice pattern) {
    Slice retry_text = {0};
    Slice retry_pattern = {0};
    while (text.size > 0) {
        if (pattern.size > 0 && pattern.data[0] == '%') {
            wire_skip(&pattern, 1);
            if (pattern.size == 0)
                return true;
            retry_text = text;
            retry_pattern = pattern;
        } else if (pattern.size == 0 || !take_match(liking, &text, &pattern)) {
            if (retry_text.size == 0)
                return false;
            collation_take_character(liking->collation, &retry_text);
            text = retry_text;
            pattern = retry_pattern;
        }
    }
    while (pattern.size > 0 && pattern.data[0] == '%')
        wire_skip(&pattern, 1);
    return pattern.size == 0;
}

Match collation_like(const Collation *collation, Slice text, Slice pattern, gunichar escape) {
    Liking liking = {collation, escape, false, false};
    if (is_like(&liking, text, pattern))
        return MATCH_YES;
    liking.assumes_match = true;
    return liking.has_assumed && is_like(&liking, text, pattern) ? MATCH_UNKNOWN : MATCH_NO;
}

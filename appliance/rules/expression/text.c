#include "appliance/rules/expression/convert.h"

#include <zlib.h>

enum {
    AT_START = 1 << 0,
    AT_END = 1 << 1,
    SCRATCH_KEPT_BYTES = 1 << 16,
};

static Integer count_characters(const Term *term) {
    Integer count = 0;
    for (Slice rest = term->text; rest.size > 0; count++)
        collation_take_character(&term->collation, &rest);
    return count;
}

static Slice skip_characters(const Term *term, Slice text, Integer count) {
    for (; count > 0 && text.size > 0; count--)
        collation_take_character(&term->collation, &text);
    return text;
}

/* Text, and then integers. */
static bool bind_text(Term *term, GError **error) {
    term->type = TYPE_TEXT;
    for (size_t i = 1; i < term->count; i++) {
        if (!convert_to_integer(&term->args[i], error))
            return false;
    }
    return convert_to_texts(term, term->args, 1, error);
}

static bool bind_char_length(Term *term, GError **error) {
    term->type = TYPE_INTEGER;
    return convert_to_text(&term->args[0], error);
}

static bool bind_bytes_to_integer(Term *term, GError **error) {
    term->type = TYPE_INTEGER;
    return convert_to_bytes(&term->args[0], error);
}

static bool evaluate_char_length(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    return give_integer(term, count_characters(term->args[0]));
}

static bool evaluate_length(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    return give_integer(term, term->args[0]->text.size);
}

static bool evaluate_crc32(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    return give_integer(term, crc32_z(0, term->args[0]->text.data, term->args[0]->text.size));
}

static bool bind_binary(Term *term, GError **error) {
    term->type = TYPE_TEXT;
    term->collation = collation_of_id(COLLATION_BINARY);
    term->strength = STRENGTH_COLUMN;
    return convert_to_bytes(&term->args[0], error);
}

static bool bind_collate(Term *term, GError **error) {
    if (!bind_text(term, error))
        return false;
    Collation wanted = collation_of_id(collation_id_of_name(term->name));
    if (term->collation.family == FAMILY_BYTES && wanted.family != FAMILY_BYTES)
        return fail(error, "bytes have no collation\nhint: Leave COLLATE out.");
    term->collation = wanted;
    term->strength = STRENGTH_EXPLICIT;
    return wanted.family != FAMILY_BYTES || convert_to_bytes(&term->args[0], error);
}

static bool evaluate_same(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    return give_text(term, term->args[0]->text);
}

static bool bind_case_change(Term *term, GError **error) {
    return bind_text(term, error) && convert_require_collation(term, error);
}

/* Each collation has its own version of Unicode's case tables. They agree on these. */
static bool has_sure_case(const Collation *collation, gunichar c) {
    GUnicodeType type = g_unichar_type(c);
    bool is_caseless = type == G_UNICODE_OTHER_LETTER || c == U'ß' || g_unichar_isspace(c) ||
                       (g_unichar_ispunct(c) && (c < U'Ⓐ' || c > U'ⓩ'));
    bool is_latin1 = c >= U'À' && c <= U'þ';
    if (c < 0x80 || is_caseless || (is_latin1 && collation->family == FAMILY_SWEDISH))
        return true;
    return collation->is_unicode && (is_latin1 || (c >= U'ÿ' && c <= U'ž' && c != U'İ' && c != U'ı') ||
                                     (c >= U'Ά' && c <= U'ώ') || (c >= U'Ё' && c <= U'џ'));
}

/* The variant is true for upper case. */
static bool evaluate_case_change(Term *term, Evaluation *evaluation) {
    Slice rest = term->args[0]->text;
    if (term->collation.family == FAMILY_BYTES)
        return give_text(term, rest);
    buffer_reset(&term->scratch, SCRATCH_KEPT_BYTES);
    while (rest.size > 0) {
        gunichar character = collation_take_character(&term->collation, &rest);
        if (!has_sure_case(&term->collation, character))
            return give_doubt(evaluation,
                              "ringfeed does not know how the server changes the case of a character in "
                              "it\nhint: Leave LOWER and UPPER out; a _ci collation ignores case anyway.");
        character = term->op->variant ? g_unichar_toupper(character) : g_unichar_tolower(character);
        term->scratch.size += (size_t)g_unichar_to_utf8(character, (char *)buffer_reserve(&term->scratch, 6));
    }
    return give_text(term, buffer_slice(&term->scratch));
}

static bool evaluate_trim(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    Slice text = term->args[0]->text;
    while ((term->op->variant & AT_START) != 0 && text.size > 0 && text.data[0] == ' ')
        wire_skip(&text, 1);
    while ((term->op->variant & AT_END) != 0 && text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    return give_text(term, text);
}

static bool give_part(Term *term, Integer skipped, Integer count) {
    Slice part = skip_characters(term, term->args[0]->text, skipped);
    part.size -= skip_characters(term, part, count).size;
    return give_text(term, part);
}

static bool evaluate_left_or_right(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    Integer count = term->args[1]->integer;
    return give_part(term, term->op->variant == AT_START ? 0 : count_characters(term->args[0]) - count,
                     count);
}

static bool evaluate_substring(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    Integer start = term->args[1]->integer;
    Integer skipped = start < 0 ? count_characters(term->args[0]) + start : start - 1;
    Integer count = term->count == 3 ? term->args[2]->integer : INT64_MAX;
    return give_part(term, skipped, skipped < 0 ? 0 : count);
}

static bool bind_concat(Term *term, GError **error) {
    term->type = TYPE_TEXT;
    return convert_to_texts(term, term->args, term->count, error);
}

static bool evaluate_concat(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    buffer_reset(&term->scratch, SCRATCH_KEPT_BYTES);
    for (size_t i = 0; i < term->count; i++)
        buffer_add_slice(&term->scratch, term->args[i]->text);
    return give_text(term, buffer_slice(&term->scratch));
}

const Operator text_operators[] = {
    {"BINARY", 1, 1, bind_binary, .evaluate = evaluate_same},
    {"COLLATE", 1, 1, bind_collate, .evaluate = evaluate_same},
    {"length", 1, 1, bind_bytes_to_integer, .evaluate = evaluate_length},
    {"char_length", 1, 1, bind_char_length, .evaluate = evaluate_char_length},
    {"crc32", 1, 1, bind_bytes_to_integer, .evaluate = evaluate_crc32},
    {"lower", 1, 1, bind_case_change, evaluate_case_change, .variant = false},
    {"upper", 1, 1, bind_case_change, evaluate_case_change, .variant = true},
    {"trim", 1, 1, bind_text, evaluate_trim, .variant = AT_START | AT_END},
    {"ltrim", 1, 1, bind_text, evaluate_trim, .variant = AT_START},
    {"rtrim", 1, 1, bind_text, evaluate_trim, .variant = AT_END},
    {"left", 2, 2, bind_text, evaluate_left_or_right, .variant = AT_START},
    {"right", 2, 2, bind_text, evaluate_left_or_right, .variant = AT_END},
    {"substring", 2, 3, bind_text, .evaluate = evaluate_substring},
    {"substr", 2, 3, bind_text, .evaluate = evaluate_substring},
    {"concat", 1, ANY_NUMBER, bind_concat, .evaluate = evaluate_concat},
    {0},
};

#include "appliance/rules/expression/convert.h"

#include "appliance/rules/spelling.h"

#include <math.h>

enum {
    NUMBER_SIZE_MAX = 400,
    LAST_SHORT_YEAR = 99,
};

static bool is_literal(const Term *term) {
    return term->op == &literal_operator || term->op == &hexadecimal_operator;
}

static bool is_number(const Term *term) {
    return term->type >= TYPE_INTEGER && term->type <= TYPE_DOUBLE;
}

static bool is_column_of(const Term *term, Pb__Column__Type type) {
    return term->column != NULL && term->column->type == type;
}

static char *describe(const Term *term) {
    static const char *const types[] = {
        [TYPE_NULL] = "NULL",         [TYPE_INTEGER] = "an integer",
        [TYPE_DECIMAL] = "a decimal", [TYPE_DOUBLE] = "a floating-point number",
        [TYPE_TEXT] = "text",         [TYPE_DATETIME] = "a date",
        [TYPE_TIME] = "a time",       [TYPE_OPAQUE] = "of a type that only IS NULL can test",
    };
    if (term->column == NULL)
        return g_strdup(types[term->type]);
    g_autofree char *name = spelling_quote(term->column->name);
    return g_strdup_printf("the column %s, which is %s,", name, types[term->type]);
}

static bool fail_type(const Term *term, const char *wanted, const char *hint, GError **error) {
    g_autofree char *what = describe(term);
    return fail(error, "%s stands where %s is needed\nhint: %s", what, wanted, hint);
}

static bool fail_literal(const Term *term, const char *wanted, const char *hint, GError **error) {
    g_autofree char *text = g_strndup((const char *)term->text.data, term->text.size);
    g_autofree char *quoted = spelling_quote(text == NULL ? "" : text);
    return fail(error, "%s is not %s\nhint: %s", quoted, wanted, hint);
}

/* As in the servers, the number ends where the text stops being one, and is 0 if it never starts. */
static bool text_to_double(Term *term, Evaluation *evaluation) {
    Slice text = term->args[0]->text;
    while (text.size > 0 && text.data[0] == ' ')
        wire_skip(&text, 1);
    char number[NUMBER_SIZE_MAX + 1];
    size_t size = 0;
    for (; size < MIN(text.size, NUMBER_SIZE_MAX) && text.data[size] != '\0' &&
           strchr("0123456789+-.eE", text.data[size]) != NULL;
         size++)
        number[size] = (char)text.data[size];
    number[size] = '\0';
    term->real = g_ascii_strtod(number, NULL);
    bool starts_oddly = text.size > 0 && (g_ascii_iscntrl(text.data[0]) || text.data[0] == 0xc2);
    if (size == NUMBER_SIZE_MAX || !isfinite(term->real) || starts_oddly)
        return give_doubt(
            evaluation,
            "the servers may read some text as different numbers\nhint: Compare text with text, in quotes.");
    return true;
}

static bool widen(Term *term, Evaluation *evaluation) {
    const Term *from = term->args[0];
    if (from->type == TYPE_TEXT)
        return text_to_double(term, evaluation);
    if (term->type == TYPE_DECIMAL)
        exact_set_integer(&term->decimal, from->integer);
    else
        term->real = from->type == TYPE_DECIMAL ? exact_to_double(&from->decimal) : (double)from->integer;
    return true;
}

static bool integer_to_text(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    Integer value = term->args[0]->integer;
    term->scratch.size = 0;
    buffer_add_text(&term->scratch, value < 0 ? "-" : "");
    buffer_add_uint(&term->scratch, (uint64_t)(value < 0 ? -value : value));
    return give_text(term, buffer_slice(&term->scratch));
}

static bool pass_text(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    return give_text(term, term->args[0]->text);
}

static const Operator widening = {"a number", .evaluate = widen};
static const Operator printing = {"a text", .evaluate = integer_to_text};
static const Operator relabelling = {"a text", .evaluate = pass_text};

const Term *convert_origin(const Term *term) {
    return term->op == &widening ? term->args[0] : term;
}

void convert_widen(Term **slot, ValueType type) {
    if ((*slot)->type != TYPE_NULL && (*slot)->type != type)
        term_wrap(slot, &widening, type);
}

/* A quoted number stands for exactly that number. */
static bool read_quoted_number(Term *term, GError **error) {
    if (term->collation.family == FAMILY_BYTES || !exact_parse(&term->decimal, term->text))
        return fail_literal(term, "a number", "Compare a number with a number.", error);
    term->type = TYPE_DECIMAL;
    term->scale = term->decimal.scale;
    if (term->scale == 0 && exact_to_integer(&term->decimal, &term->integer))
        term->type = TYPE_INTEGER;
    return true;
}

bool convert_to_number(Term **slot, GError **error) {
    Term *term = *slot;
    if (term->type == TYPE_NULL || is_number(term))
        return true;
    if (term->type != TYPE_TEXT)
        return fail_type(term, "a number", "Put a date or a time in quotes, as in '2024-01-31'.", error);
    uint64_t bits = 0;
    if (term->op == &hexadecimal_operator &&
        !wire_uint_big_endian(&(Slice){term->text.data, term->text.size}, term->text.size, &bits))
        return fail(error, "a hexadecimal number has more than 64 bits\nhint: Write it in decimal.");
    if (term->op == &hexadecimal_operator || column_has_members(term)) {
        term->type = TYPE_INTEGER;
        return give_integer(term, bits);
    }
    if (term->op == &literal_operator && !read_quoted_number(term, error))
        return false;
    convert_widen(slot, TYPE_DOUBLE);
    return true;
}

bool convert_to_integer(Term **slot, GError **error) {
    if ((*slot)->op == &hexadecimal_operator || column_has_members(*slot))
        return convert_to_number(slot, error);
    return (*slot)->type <= TYPE_INTEGER || fail_type(*slot, "an integer", "Give a whole number.", error);
}

bool convert_to_numbers(Term **slots, size_t count, ValueType *type, GError **error) {
    *type = TYPE_INTEGER;
    for (size_t i = 0; i < count; i++) {
        if (!convert_to_number(&slots[i], error))
            return false;
        *type = MAX(*type, slots[i]->type);
    }
    for (size_t i = 0; i < count; i++)
        convert_widen(&slots[i], *type);
    return true;
}

bool convert_to_text(Term **slot, GError **error) {
    Term *term = *slot;
    if (column_has_members(term) && term->column->n_members == 0)
        return fail_type(term, "a value's name", "The source does not give its members; use their numbers.",
                         error);
    if (term->type == TYPE_INTEGER && !is_column_of(term, PB__COLUMN__TYPE__BIT) &&
        !is_column_of(term, PB__COLUMN__TYPE__YEAR)) {
        term_wrap(slot, &printing, TYPE_TEXT)->collation =
            collation_of_id(collation_id_of_name("utf8mb4_general_ci"));
        return true;
    }
    return term->type == TYPE_NULL || term->type == TYPE_TEXT ||
           fail_type(term, "text", "Compare it with =, <, > or BETWEEN.", error);
}

static bool is_utf8(const Collation *collation) {
    const char *charset = charset_name(charset_of_collation(collation->id));
    return g_str_has_prefix(charset, "utf8") || g_str_equal(charset, "ascii");
}

bool convert_to_bytes(Term **slot, GError **error) {
    if (!convert_to_text(slot, error))
        return false;
    Term *term = *slot;
    if (term->type == TYPE_NULL || term->collation.family == FAMILY_BYTES)
        return true;
    if (term->column == NULL && !is_utf8(&term->collation))
        return fail(error,
                    "the bytes of computed text are known only for UTF-8\nhint: Use the column itself.");
    /* A column reads its cell by its collation, but the arguments of any other term still need theirs. */
    if (term->column == NULL)
        term = term_wrap(slot, &relabelling, TYPE_TEXT);
    term->collation = collation_of_id(COLLATION_BINARY);
    term->strength = STRENGTH_COLUMN;
    return true;
}

static bool outranks(const Term *a, const Term *b) {
    return a->strength != b->strength ? a->strength > b->strength : a->collation.family == FAMILY_BYTES;
}

/* Text that is weaker than `winner`, or as strong, takes its collation. */
static bool yield_to(const Term *winner, Term **slot, GError **error) {
    Term *term = *slot;
    if (term->type == TYPE_NULL || term->collation.id == winner->collation.id)
        return true;
    if (winner->collation.family == FAMILY_BYTES)
        return convert_to_bytes(slot, error);
    if (term->collation.family == FAMILY_BYTES) {
        bool is_text = is_literal(term) && is_utf8(&winner->collation) &&
                       g_utf8_validate_len((const char *)term->text.data, term->text.size, NULL);
        return is_text || fail(error, "bytes meet text\nhint: Put BINARY before the text.");
    }
    return term->strength < winner->strength ||
           fail(error,
                "two texts have different collations\nhint: Add COLLATE utf8mb4_bin, or another, to one.");
}

bool convert_to_texts(Term *owner, Term **slots, size_t count, GError **error) {
    const Term *winner = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!convert_to_text(&slots[i], error))
            return false;
        if (slots[i]->type == TYPE_TEXT && (winner == NULL || outranks(slots[i], winner)))
            winner = slots[i];
    }
    owner->collation = winner == NULL ? collation_of_id(COLLATION_BINARY) : winner->collation;
    owner->strength = winner == NULL ? STRENGTH_LITERAL : winner->strength;
    for (size_t i = 0; i < count; i++) {
        if (!yield_to(owner, &slots[i], error))
            return false;
    }
    return true;
}

bool convert_require_collation(const Term *term, GError **error) {
    return term->collation.family != FAMILY_UNKNOWN ||
           fail(error,
                "ringfeed does not know the rules of the collation with the id %u\nhint: Add COLLATE "
                "utf8mb4_bin, or COLLATE utf8mb4_general_ci, to the column.",
                term->collation.id);
}

bool convert_to_time(Term **slot, ValueType type, GError **error) {
    Term *term = *slot;
    const char *wanted = type == TYPE_TIME ? "a time" : "a date";
    const char *hint = type == TYPE_TIME ? "Write it in quotes, as in '13:05:00'."
                                         : "Write it in quotes, as in '2024-01-31' or '2024-01-31 13:05:00'.";
    if (term->type == TYPE_NULL || term->type == type)
        return true;
    if (term->op != &literal_operator || term->type != TYPE_TEXT)
        return fail_type(term, wanted, hint, error);
    term->type = type;
    return time_parse(type, term->text, &term->integer) || fail_literal(term, wanted, hint, error);
}

static bool convert_to_times(Term **slots, size_t count, ValueType type, GError **error) {
    for (size_t i = 0; i < count; i++) {
        if (!convert_to_time(&slots[i], type, error))
            return false;
    }
    return true;
}

/* A set of 1 << ValueType, without NULL. */
static unsigned types_among(Term *const *terms, size_t count) {
    unsigned types = 0;
    for (size_t i = 0; i < count; i++)
        types |= 1U << terms[i]->type;
    return types & ~(1U << TYPE_NULL);
}

/* TYPE_NULL if there is neither a date nor a time among them. */
static ValueType time_type_among(unsigned types) {
    if ((types & 1U << TYPE_DATETIME) != 0)
        return TYPE_DATETIME;
    return (types & 1U << TYPE_TIME) != 0 ? TYPE_TIME : TYPE_NULL;
}

/* The servers bend a literal to some types of column, in ways that the binlog does not always show. */
static bool check_literal_for(const Term *column, const Term *literal, GError **error) {
    if (!is_literal(literal))
        return true;
    bool is_quoted = literal->type == TYPE_TEXT && literal->op == &literal_operator;
    bool is_short_year =
        literal->type == TYPE_INTEGER && literal->integer > 0 && literal->integer <= LAST_SHORT_YEAR;
    if (is_column_of(column, PB__COLUMN__TYPE__YEAR) && (is_quoted ? literal->text.size != 4 : is_short_year))
        return fail(error, "a year needs four digits\nhint: Write it as in 2024.");
    if (is_column_of(column, PB__COLUMN__TYPE__BIT) && is_quoted)
        return fail_type(literal, "a number", "Compare a BIT column with a number, such as 5 or b'101'.",
                         error);
    bool may_be_address = is_column_of(column, PB__COLUMN__TYPE__CHAR) &&
                          column->column->collation == COLLATION_BINARY &&
                          (column->column->length == 4 || column->column->length == 16);
    if (may_be_address && literal->type == TYPE_TEXT && literal->collation.family != FAMILY_BYTES)
        return fail_type(
            literal, "a string of bytes",
            "The binlog shows BINARY, UUID and INET columns alike, so write the bytes, as in x'7f000001'.",
            error);
    return true;
}

static bool compare_as_numbers(Term **args, size_t count, GError **error) {
    bool is_first_text = args[0]->type == TYPE_TEXT && !is_literal(args[0]);
    unsigned others = types_among(args + 1, count - 1);
    bool is_mixed = is_first_text && (others & 1U << TYPE_TEXT) != 0;
    for (size_t i = 0; i < count; i++) {
        if (args[i]->op == &literal_operator && args[i]->type == TYPE_TEXT &&
            !read_quoted_number(args[i], error))
            return false;
        if (!convert_to_number(&args[i], error))
            return false;
    }
    others = types_among(args + 1, count - 1);
    is_mixed |=
        args[0]->type != TYPE_DOUBLE && (others & 1U << TYPE_DOUBLE) != 0 && others != 1U << TYPE_DOUBLE;
    if (is_mixed)
        return fail(error, "IN or BETWEEN has values of different kinds\nhint: Write them all alike: with "
                           "quotes, with an exponent, or with neither.");
    ValueType type = TYPE_NULL;
    return convert_to_numbers(args, count, &type, error);
}

bool convert_for_comparison(Term *owner, GError **error) {
    Term **args = owner->args;
    for (size_t i = 1; i < owner->count; i++) {
        if (!check_literal_for(args[0], args[i], error) || !check_literal_for(args[i], args[0], error))
            return false;
    }
    unsigned types = types_among(args, owner->count);
    if (time_type_among(types) != TYPE_NULL)
        return convert_to_times(args, owner->count, time_type_among(types), error);
    if (types == 1U << TYPE_TEXT)
        return convert_to_texts(owner, args, owner->count, error) && convert_require_collation(owner, error);
    return compare_as_numbers(args, owner->count, error);
}

bool convert_for_choice(Term *owner, Term **slots, size_t count, GError **error) {
    unsigned types = types_among(slots, count);
    owner->type = time_type_among(types);
    if (types == 0)
        return true;
    if (owner->type != TYPE_NULL)
        return convert_to_times(slots, count, owner->type, error);
    if ((types & 1U << TYPE_TEXT) != 0) {
        owner->type = TYPE_TEXT;
        return convert_to_texts(owner, slots, count, error);
    }
    for (size_t i = 0; i < count; i++)
        owner->scale = MAX(owner->scale, slots[i]->scale);
    return convert_to_numbers(slots, count, &owner->type, error);
}

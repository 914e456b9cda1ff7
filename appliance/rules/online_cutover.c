/* Follows a rename from pair to pair. The real table steps aside and the shadow takes its name, in one
 * statement or in two, and a tool that fails in between puts the real table back. */
#include "appliance/rules/ddl_text.h"
#include "appliance/rules/helper_signs.h"
#include "appliance/rules/online_translation.h"
#include "proto/span.h"

/* One pair of the statement. */
typedef struct {
    size_t index; /* Of its first name. */
    char *from;
    char *to;
    const Pb__HelperTable *helper; /* What `from` is; may be NULL. */
} Pair;

static bool is_merged(const Translation *translation, const char *span) {
    const TableRules *rules = translation->context->rules;
    g_autofree char *target = table_rules_route_span(rules, span);
    return translation->context->has_many_sources || table_rules_merge_into(rules, target);
}

/* Where the sink has both tables, and the real one to itself, the rename can run there as it is. */
static bool can_rename_in_sink(const Translation *translation, const char *shadow, const char *real) {
    return translation_wants(translation, shadow) && !is_merged(translation, real);
}

static bool is_cut_over(const Translation *translation, const Pb__HelperTable *helper, const char *real) {
    return helper != NULL && helper->kind != PB__HELPER_TABLE__KIND__TRASH &&
           g_str_equal(helper->real, real) &&
           (helper->kind != PB__HELPER_TABLE__KIND__REPLICATED ||
            !can_rename_in_sink(translation, helper->span, real));
}

static bool steps_aside(const Translation *translation, const Pair *pair) {
    const Pb__Ddl *ddl = translation->ddl;
    for (size_t i = pair->index + 2; i + 1 < ddl->n_names; i += 2) {
        g_autofree char *to = span_name(ddl->names[i + 1]->database, ddl->names[i + 1]->table);
        if (g_str_equal(to, pair->from))
            return is_cut_over(translation, translation_helper(translation, ddl->names[i]), to);
    }
    g_autofree char *unused = NULL;
    return is_cut_over(translation, translation_shadow_of(translation, pair->from), pair->from) &&
           translation_classify(translation, ddl->names[pair->index + 1], &unused) == HELPER_TRASH;
}

static void put_aside(const Translation *translation, const Pair *pair) {
    Pb__HelperTable old = PB__HELPER_TABLE__INIT;
    old.kind = PB__HELPER_TABLE__KIND__TRASH;
    old.span = pair->to;
    old.real = pair->from;
    old.stands_in = true;
    helper_tables_put(translation->context->helpers, &old, translation->position);
}

/* Returns whether the real table had left its name. */
static bool end_absence(const Translation *translation, const char *real) {
    g_autoptr(GPtrArray) helpers = helper_tables_list(translation->context->helpers, translation->position);
    bool was_absent = false;
    for (guint i = 0; i < helpers->len; i++) {
        Pb__HelperTable helper = *(const Pb__HelperTable *)helpers->pdata[i];
        if (!helper.stands_in || !g_str_equal(helper.real, real))
            continue;
        helper.stands_in = false;
        helper_tables_put(translation->context->helpers, &helper, translation->position);
        was_absent = true;
    }
    return was_absent;
}

static void refuse(Translation *translation, const Pair *pair, const char *cause) {
    if (translation->refusal == NULL && translation_wants(translation, pair->to))
        fail(&translation->refusal,
             "it puts %s in the place of %s, and %s\nhint: Make the ALTER that the tool stood for on the "
             "target, "
             "and have a filter ignore this statement by its text.",
             pair->from, pair->to, cause);
}

static void emit_alters(Translation *translation, const Pb__HelperTable *shadow) {
    for (size_t i = 0; i < shadow->n_alters; i++) {
        Pb__Ddl alter = *shadow->alters[i];
        alter.fills_unlogged_values |= sign_of_copy_values(&alter);
        translation_emit(translation, &alter);
    }
    if (shadow->kind == PB__HELPER_TABLE__KIND__REPLICATED)
        translation_emit_drop(translation, shadow->span);
}

static void move_helper(Translation *translation, const Pair *pair) {
    const Pb__HelperTable *helper = pair->helper;
    bool is_put_back = helper->kind == PB__HELPER_TABLE__KIND__TRASH && helper->stands_in;
    if (!g_str_equal(pair->to, helper->real)) {
        Pb__HelperTable moved = *helper;
        moved.kind = PB__HELPER_TABLE__KIND__TRASH;
        moved.span = pair->to;
        moved.n_alters = 0;
        g_autofree char *unused = NULL;
        if (translation_classify(translation, translation->ddl->names[pair->index + 1], &unused) !=
            HELPER_NONE)
            helper_tables_put(translation->context->helpers, &moved, translation->position);
        else
            refuse(translation, pair, "its rows were left out as those of an online schema change");
    } else if (!end_absence(translation, pair->to) ||
               (helper->kind == PB__HELPER_TABLE__KIND__TRASH && !is_put_back)) {
        refuse(translation, pair, "its rows were left out as those of an online schema change");
    } else if (helper->is_stale) {
        refuse(translation, pair, "it lacks a change that the real table has had since");
    } else if (helper->kind == PB__HELPER_TABLE__KIND__PRESUMED) {
        refuse(translation, pair, "it never had the triggers of pt-online-schema-change");
    } else {
        emit_alters(translation, helper);
    }
}

static void check_unknown_shadow(Translation *translation, const Pair *pair) {
    g_autofree char *real = NULL;
    HelperKind kind = translation_classify(translation, translation->ddl->names[pair->index], &real);
    if (kind == HELPER_SHADOW && g_str_equal(real, pair->to) && translation->context->keeps_tables &&
        !can_rename_in_sink(translation, pair->from, pair->to))
        refuse(translation, pair, "the changefeed did not see that online schema change begin");
}

/* Returns whether the sink is to get the pair as it is. */
static bool follow_pair(Translation *translation, const Pair *pair) {
    const Pb__HelperTable *helper = pair->helper;
    if (helper == NULL && steps_aside(translation, pair)) {
        put_aside(translation, pair);
        return false;
    }
    bool is_ordinary = helper == NULL || (helper->kind == PB__HELPER_TABLE__KIND__REPLICATED &&
                                          !is_cut_over(translation, helper, pair->to));
    if (helper == NULL)
        check_unknown_shadow(translation, pair);
    if (!is_ordinary)
        move_helper(translation, pair);
    helper_tables_remove(translation->context->helpers, pair->from, translation->position);
    return is_ordinary;
}

void translate_renames(Translation *translation) {
    const Pb__Ddl *ddl = translation->ddl;
    g_autoptr(GString) others = g_string_new(NULL);
    size_t other_count = 0;
    for (size_t i = 0; i + 1 < ddl->n_names; i += 2) {
        g_autofree char *from = span_name(ddl->names[i]->database, ddl->names[i]->table);
        g_autofree char *to = span_name(ddl->names[i + 1]->database, ddl->names[i + 1]->table);
        if (follow_pair(translation, &(Pair){i, from, to, translation_helper(translation, ddl->names[i])}))
            g_string_append_printf(others, "%s%s TO %s", other_count++ == 0 ? "" : ", ", from, to);
    }
    if (translation->refusal != NULL || other_count == ddl->n_names / 2) {
        g_ptr_array_set_size(translation->out, 0);
        g_ptr_array_add(translation->out, message_copy(ddl));
    } else if (other_count > 0) {
        g_ptr_array_add(translation->out, ddl_in_session_printf(ddl, "RENAME TABLE %s", others->str));
    }
}

#include "appliance/rules/ddl_events.h"
#include "appliance/rules/ddl_text.h"
#include "appliance/rules/helper_signs.h"
#include "appliance/rules/online_translation.h"
#include "proto/span.h"

static bool is_left_out(const Pb__HelperTable *helper) {
    return helper != NULL && helper->kind != PB__HELPER_TABLE__KIND__REPLICATED;
}

static void put(const Translation *translation, const Pb__HelperTable *helper) {
    helper_tables_put(translation->context->helpers, helper, translation->position);
}

/* A route for all of a database's tables would pour the helper's rows into the real table. */
static bool goes_with(const Translation *translation, const char *span, const char *real) {
    g_autofree char *target = table_rules_route_span(translation->context->rules, span);
    g_autofree char *real_target = table_rules_route_span(translation->context->rules, real);
    return g_str_equal(target, real_target);
}

/* Anyone may make a copy of a table and call it "new" or "gho". Other names are the operator's own rules. */
static Pb__HelperTable__Kind kind_of_copy(const Translation *translation, const char *span,
                                          const char *real) {
    const char *table = translation->ddl->names[0]->table;
    bool has_usual_name = g_str_has_suffix(table, "_new") || g_str_has_suffix(table, "_gho");
    bool may_be_ordinary = has_usual_name && !sign_of_gh_ost(translation->ddl) &&
                           translation_wants(translation, span) && !goes_with(translation, span, real);
    return may_be_ordinary ? PB__HELPER_TABLE__KIND__REPLICATED : PB__HELPER_TABLE__KIND__SHADOW;
}

/* Fills in the kind, and the real table's span if it is a helper; the caller frees that. */
static bool recognise(const Translation *translation, Pb__HelperTable *helper, char **real) {
    const Pb__Ddl *ddl = translation->ddl;
    HelperKind by_name = translation_classify(translation, ddl->names[0], real);
    bool is_gh_ost = translation->context->names != NULL && sign_of_gh_ost(ddl);
    g_autofree char *model =
        ddl_is_like(ddl) ? span_name(ddl->names[1]->database, ddl->names[1]->table) : NULL;
    if (model != NULL && (is_gh_ost || (by_name == HELPER_SHADOW && g_str_equal(model, *real)))) {
        g_free(*real);
        *real = g_steal_pointer(&model);
        helper->kind = kind_of_copy(translation, helper->span, *real);
        return true;
    }
    if (by_name == HELPER_SHADOW) {
        helper->kind = PB__HELPER_TABLE__KIND__PRESUMED;
        return sign_of_pt_create(ddl);
    }
    helper->kind = PB__HELPER_TABLE__KIND__TRASH;
    if (by_name == HELPER_NONE) {
        *real = g_strdup(helper->span);
        return is_gh_ost;
    }
    return is_gh_ost || is_left_out(translation_shadow_of(translation, *real)) ||
           goes_with(translation, helper->span, *real);
}

static void note_change_of_real(const Translation *translation) {
    const Pb__DdlName *name = translation->ddl->names[0];
    g_autofree char *span = span_name(name->database, name->table);
    g_autoptr(GPtrArray) helpers = helper_tables_list(translation->context->helpers, translation->position);
    for (guint i = 0; i < helpers->len; i++) {
        Pb__HelperTable helper = *(const Pb__HelperTable *)helpers->pdata[i];
        if (helper.is_stale || helper.kind == PB__HELPER_TABLE__KIND__TRASH ||
            !g_str_equal(helper.real, span))
            continue;
        helper.is_stale = true;
        put(translation, &helper);
    }
}

static void translate_create(Translation *translation) {
    const Pb__Ddl *ddl = translation->ddl;
    if (is_left_out(translation_helper(translation, ddl->names[0])) && ddl_starts_with(ddl, "EXISTS"))
        return;
    g_autofree char *span = span_name(ddl->names[0]->database, ddl->names[0]->table);
    g_autofree char *real = NULL;
    Pb__HelperTable helper = PB__HELPER_TABLE__INIT;
    helper.span = span;
    bool is_helper = recognise(translation, &helper, &real);
    helper.real = real;
    helper_tables_remove(translation->context->helpers, span, translation->position);
    if (is_helper)
        put(translation, &helper);
    else if (!ddl_starts_with(ddl, "EXISTS"))
        note_change_of_real(translation);
    if (!is_helper || !is_left_out(&helper))
        translation_emit(translation, ddl);
    else if (translation_wants(translation, span))
        g_message("%s serves an online schema change, so it is not replicated", span);
}

/* gh-ost follows the user's ALTER with one for the counter, which differs from shard to shard. */
static bool only_carries_counter(const Pb__HelperTable *shadow, const Pb__Ddl *ddl) {
    EventSet counter =
        EVENT_BIT(EVENT_ANY_DDL) | EVENT_BIT(EVENT_ALTER_TABLE) | EVENT_BIT(EVENT_AUTO_INCREMENT);
    return shadow->n_alters > 0 && ddl_events(ddl) == counter;
}

static void note_alter(const Translation *translation, const Pb__HelperTable *shadow) {
    if (shadow->kind == PB__HELPER_TABLE__KIND__TRASH || only_carries_counter(shadow, translation->ddl))
        return;
    g_autofree Pb__Ddl **alters = g_new(Pb__Ddl *, shadow->n_alters + 1);
    for (size_t i = 0; i < shadow->n_alters; i++)
        alters[i] = shadow->alters[i];
    Pb__HelperTable altered = *shadow;
    altered.alters = alters;
    altered.alters[altered.n_alters++] = (Pb__Ddl *)translation->ddl;
    put(translation, &altered);
}

/* For an ALTER or a TRUNCATE. */
static void translate_change(Translation *translation) {
    const Pb__HelperTable *helper = translation_helper(translation, translation->ddl->names[0]);
    if (helper == NULL)
        note_change_of_real(translation);
    else if (translation->ddl->kind == PB__DDL__KIND__ALTER_TABLE)
        note_alter(translation, helper);
    if (!is_left_out(helper))
        translation_emit(translation, translation->ddl);
}

/* Returns whether the table was dropped to make room for its shadow. */
static bool note_drop_swap(const Translation *translation) {
    const Pb__DdlName *name = translation->ddl->names[0];
    g_autofree char *span = span_name(name->database, name->table);
    const Pb__HelperTable *shadow = translation_shadow_of(translation, span);
    if (shadow == NULL || shadow->kind != PB__HELPER_TABLE__KIND__SHADOW ||
        !sign_of_pt_drop_swap(translation->ddl))
        return false;
    Pb__HelperTable heir = *shadow;
    heir.stands_in = true;
    put(translation, &heir);
    return true;
}

static void translate_drop(Translation *translation) {
    const Pb__Ddl *ddl = translation->ddl;
    if (note_drop_swap(translation))
        return;
    g_autoptr(GString) others = g_string_new(NULL);
    bool has_helper = false;
    for (size_t i = 0; i < ddl->n_names; i++) {
        g_autofree char *span = span_name(ddl->names[i]->database, ddl->names[i]->table);
        const Pb__HelperTable *helper = translation_helper(translation, ddl->names[i]);
        has_helper |= is_left_out(helper);
        if (!is_left_out(helper) || helper->stands_in)
            g_string_append_printf(others, "%s%s", others->len == 0 ? "" : ", ",
                                   is_left_out(helper) ? helper->real : span);
        helper_tables_remove(translation->context->helpers, span, translation->position);
    }
    if (!has_helper)
        g_ptr_array_add(translation->out, message_copy(ddl));
    else if (others->len > 0)
        translation_emit_drop(translation, others->str);
}

/* The triggers are on the real table and write into the shadow, so they tell which is whose. */
static void prove_shadow(const Translation *translation, const char *real) {
    g_autofree char *text = ddl_text_in_utf8(translation->ddl);
    g_autoptr(GPtrArray) helpers = helper_tables_list(translation->context->helpers, translation->position);
    for (guint i = 0; i < helpers->len; i++) {
        Pb__HelperTable helper = *(const Pb__HelperTable *)helpers->pdata[i];
        if (helper.kind != PB__HELPER_TABLE__KIND__PRESUMED ||
            (!g_str_equal(helper.real, real) && strstr(text, helper.span) == NULL))
            continue;
        helper.kind = PB__HELPER_TABLE__KIND__SHADOW;
        helper.real = (char *)real;
        put(translation, &helper);
    }
}

static void translate_trigger(Translation *translation) {
    const Pb__Ddl *ddl = translation->ddl;
    ScannedName table = {0};
    g_autofree char *span = ddl_trigger_table(ddl, &table) ? span_name(table.database, table.table) : NULL;
    g_free(table.database);
    g_free(table.table);
    bool is_on_helper = span != NULL && is_left_out(helper_tables_at(translation->context->helpers, span,
                                                                     translation->position));
    if (sign_of_pt_trigger(ddl) && span != NULL)
        prove_shadow(translation, span);
    else if (!sign_of_pt_trigger(ddl) && !is_on_helper)
        g_ptr_array_add(translation->out, message_copy(ddl));
}

static void forget_database(const Translation *translation) {
    g_autoptr(GPtrArray) helpers = helper_tables_list(translation->context->helpers, translation->position);
    for (guint i = 0; i < helpers->len; i++) {
        const Pb__HelperTable *helper = helpers->pdata[i];
        if (span_is_in(helper->span, translation->ddl->names[0]->database))
            helper_tables_remove(translation->context->helpers, helper->span, translation->position);
    }
}

static bool only_renames(const Pb__Ddl *ddl) {
    return ddl->kind == PB__DDL__KIND__RENAME_TABLE ||
           (ddl->kind == PB__DDL__KIND__ALTER_TABLE && ddl->n_names == 2 &&
            ddl->names[1]->role == PB__DDL_NAME__ROLE__NEW &&
            (ddl_events(ddl) & EVENT_BIT(EVENT_SEVERAL_CHANGES)) == 0);
}

static void translate(Translation *translation) {
    const Pb__Ddl *ddl = translation->ddl;
    Pb__Ddl__Kind kind = ddl->n_names == 0 ? PB__DDL__KIND__UNKNOWN : ddl->kind;
    if (kind == PB__DDL__KIND__DROP_DATABASE ||
        (kind == PB__DDL__KIND__CREATE_DATABASE && ddl_starts_with(ddl, "REPLACE")))
        forget_database(translation);
    if (kind != PB__DDL__KIND__UNKNOWN && only_renames(ddl))
        translate_renames(translation);
    else if (kind == PB__DDL__KIND__CREATE_TABLE)
        translate_create(translation);
    else if (kind == PB__DDL__KIND__ALTER_TABLE || kind == PB__DDL__KIND__TRUNCATE_TABLE)
        translate_change(translation);
    else if (kind == PB__DDL__KIND__DROP_TABLE)
        translate_drop(translation);
    else if (kind == PB__DDL__KIND__TRIGGER)
        translate_trigger(translation);
    else
        g_ptr_array_add(translation->out, message_copy(ddl));
}

GPtrArray *online_ddl_translate(const OnlineContext *context, Position position, const Pb__Ddl *ddl,
                                GError **refusal) {
    Translation translation = {.context = context,
                               .position = position,
                               .ddl = ddl,
                               .out = g_ptr_array_new_with_free_func(message_free)};
    translate(&translation);
    if (translation.refusal != NULL)
        g_propagate_error(refusal, translation.refusal);
    return translation.out;
}

bool online_ddl_wants_row(const HelperTables *helpers, const char *span, Position position, GError **error) {
    const Pb__HelperTable *helper = helper_tables_at(helpers, span, position);
    if (!is_left_out(helper))
        return true;
    if (helper->kind == PB__HELPER_TABLE__KIND__PRESUMED)
        return fail(
            error,
            "%s was created as pt-online-schema-change creates a shadow table, but has rows without that "
            "tool's triggers\nhint: If it is an ordinary table, set shadow-table-rules that do not match "
            "it, and create it on the target if it is still missing then.",
            span);
    if (helper->stands_in)
        return fail(
            error,
            "%s has changes, while %s has left its name for an online schema change that did not end\n"
            "hint: Leave %s out in the filter, and mend the target with `ringfeed verify --repair`.",
            span, helper->real, span);
    return false;
}

bool online_ddl_leaves_out(const Pb__Mark *checkpoint, const char *span) {
    g_autoptr(HelperTables) helpers = checkpoint == NULL ? NULL : helper_tables_new(checkpoint, NULL);
    return helpers != NULL && is_left_out(helper_tables_at(helpers, span, POSITION_MAX));
}

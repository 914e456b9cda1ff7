#include "appliance/rules/online_translation.h"

#include "appliance/rules/ddl_text.h"
#include "proto/span.h"

const Pb__HelperTable *translation_helper(const Translation *translation, const Pb__DdlName *name) {
    g_autofree char *span = span_name(name->database, name->table);
    return helper_tables_at(translation->context->helpers, span, translation->position);
}

const Pb__HelperTable *translation_shadow_of(const Translation *translation, const char *real) {
    g_autoptr(GPtrArray) helpers = helper_tables_list(translation->context->helpers, translation->position);
    const Pb__HelperTable *found = NULL;
    for (guint i = 0; i < helpers->len; i++) {
        const Pb__HelperTable *helper = helpers->pdata[i];
        bool is_shadow = helper->kind != PB__HELPER_TABLE__KIND__TRASH && g_str_equal(helper->real, real);
        if (is_shadow && (found == NULL || helper->kind < found->kind)) /* The best proven. */
            found = helper;
    }
    return found;
}

HelperKind translation_classify(const Translation *translation, const Pb__DdlName *name, char **real) {
    const HelperNames *names = translation->context->names;
    g_autofree char *table = NULL;
    HelperKind kind = names == NULL ? HELPER_NONE : helper_names_classify(names, name->table, &table);
    if (kind != HELPER_NONE)
        *real = span_name(name->database, table);
    return kind;
}

bool translation_wants(const Translation *translation, const char *span) {
    return table_rules_want_span(translation->context->rules, span);
}

void translation_emit(Translation *translation, const Pb__Ddl *ddl) {
    DdlEdit edit = {.ddl = ddl};
    bool is_edited = false;
    for (size_t i = 0; i < ddl->n_names; i++) {
        const Pb__HelperTable *helper = translation_helper(translation, ddl->names[i]);
        bool is_replicated = helper != NULL && helper->kind == PB__HELPER_TABLE__KIND__REPLICATED;
        if (helper == NULL || (is_replicated && ddl == translation->ddl))
            continue;
        ddl_edit_replace(&edit, ddl->names[i]->offset, ddl->names[i]->size, helper->real);
        is_edited = true;
    }
    GError **error = translation->refusal == NULL ? &translation->refusal : NULL;
    Pb__Ddl *edited = is_edited ? ddl_edit_finish(&edit, ddl->database, error) : NULL;
    g_ptr_array_add(translation->out, edited != NULL ? edited : message_copy(ddl));
}

void translation_emit_drop(Translation *translation, const char *spans) {
    g_ptr_array_add(translation->out,
                    ddl_in_session_printf(translation->ddl, "DROP TABLE IF EXISTS %s", spans));
}

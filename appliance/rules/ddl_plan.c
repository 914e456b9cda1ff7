#include "appliance/rules/ddl_plan.h"

#include "appliance/rules/ddl_route.h"
#include "appliance/rules/ddl_select.h"
#include "appliance/rules/ddl_text.h"
#include "proto/span.h"

void ddl_plan_free(DdlPlan *plan) {
    if (plan == NULL)
        return;
    message_free(plan->original);
    message_free(plan->source);
    message_free(plan->routed);
    g_ptr_array_unref(plan->steps);
    g_clear_error(&plan->refusal);
    g_free(plan);
}

static bool brings_in_name(const Pb__Ddl *ddl, size_t index) {
    bool creates = ddl->kind == PB__DDL__KIND__CREATE_TABLE ||
                   (ddl->kind == PB__DDL__KIND__VIEW && !ddl_starts_with(ddl, "DROP"));
    return ddl->names[index]->role == PB__DDL_NAME__ROLE__NEW || (creates && index == 0);
}

/* No DDL of the source creates a database that only single tables are routed or renamed into. */
static void add_missing_databases(const DdlContext *context, DdlPlan *plan) {
    for (size_t i = 0; i < plan->source->n_names && i < plan->routed->n_names; i++) {
        const char *database = plan->source->names[i]->database;
        const char *target = plan->routed->names[i]->database;
        g_autofree char *usual = table_rules_route_database(coverage_rules(context->coverage), database);
        bool exists = g_str_equal(usual, target) && ddl_context_covers(context, COVER_DATABASE, database, "");
        g_autofree char *quoted = quote_name(target);
        if (!exists && brings_in_name(plan->source, i))
            g_ptr_array_add(plan->steps,
                            ddl_in_session_printf(plan->routed, "CREATE DATABASE IF NOT EXISTS %s", quoted));
    }
}

static bool has_unwanted_parent(const DdlContext *context, const Pb__Ddl *ddl) {
    for (size_t i = 0; ddl->has_references && i < ddl->n_names; i++) {
        if (!ddl_context_covers(context, COVER_TABLE, ddl->names[i]->database, ddl->names[i]->table))
            return true;
    }
    return false;
}

/* A CREATE DATABASE with the options of `create`. */
static Pb__Ddl *create_if_missing(const Pb__Ddl *create, const char *database, GError **error) {
    g_autofree char *quoted = quote_name(database);
    g_autofree char *start = g_strconcat("CREATE DATABASE IF NOT EXISTS ", quoted, NULL);
    DdlEdit edit = {.ddl = create};
    ddl_edit_replace(&edit, 0, create->names[0]->offset + create->names[0]->size, start);
    return ddl_edit_finish(&edit, create->database, error);
}

/* Tables inherit their database's defaults, so each database that they may go to is made with the source's.
 */
static bool create_databases(const DdlContext *context, DdlPlan *plan, GError **error) {
    g_autoptr(Pb__Ddl) create = g_steal_pointer(&plan->routed);
    g_autoptr(GPtrArray) others =
        table_rules_side_databases(coverage_rules(context->coverage), plan->source->names[0]->database);
    for (guint i = 0; i < others->len; i++) {
        Pb__Ddl *step = create_if_missing(create, others->pdata[i], error);
        if (step == NULL)
            return false;
        g_ptr_array_add(plan->steps, step);
    }
    plan->holds_all_ddl = others->len > 0;
    plan->routed = ddl_starts_with(create, "EXISTS")
                       ? message_copy(create)
                       : create_if_missing(create, create->names[0]->database, error);
    return plan->routed != NULL;
}

/* A database that does not mirror the source's may hold tables that are not this changefeed's. */
static bool spare_neighbours(const DdlContext *context, DdlPlan *plan, GError **error) {
    const Pb__Ddl *ddl = plan->source;
    bool creates = ddl->kind == PB__DDL__KIND__CREATE_DATABASE;
    plan->empties_database =
        ddl->kind == PB__DDL__KIND__DROP_DATABASE || (creates && ddl_starts_with(ddl, "REPLACE"));
    plan->holds_all = plan->empties_database;
    plan->runs_routed = ddl->kind != PB__DDL__KIND__DROP_DATABASE;
    return !creates || create_databases(context, plan, error);
}

static bool fit_to_tables(const DdlContext *context, DdlPlan *plan, GError **error) {
    const Pb__Ddl *ddl = plan->source;
    if (ddl_cover_kind(ddl) == COVER_TABLE) {
        add_missing_databases(context, plan);
        if (has_unwanted_parent(context, ddl))
            plan->routed = ddl_without_key_checks(plan->routed);
        return true;
    }
    return ddl->kind > PB__DDL__KIND__DROP_DATABASE ||
           table_rules_mirror_database(coverage_rules(context->coverage), ddl->names[0]->database) ||
           spare_neighbours(context, plan, error);
}

static bool meets_stop(const DdlRules *filters, const Pb__Ddl *ddl) {
    for (size_t i = 0; i < ddl->n_names; i++) {
        const Pb__DdlName *name = ddl->names[i];
        const char *table = ddl_cover_kind(ddl) == COVER_TABLE ? name->table : "";
        if (name->role != PB__DDL_NAME__ROLE__MENTIONED &&
            ddl_rules_stop_at(filters, ddl, name->database, table))
            return true;
    }
    return ddl->n_names == 0 && ddl_rules_stop_at(filters, ddl, ddl->database, "");
}

static bool fill_plan(const DdlContext *context, DdlPlan *plan, GError **error) {
    if (!ddl_select(context, plan, error))
        return false;
    if (plan->source == NULL)
        return true;
    if (!plan->is_ignored && context->filters != NULL && meets_stop(context->filters, plan->source))
        return fail(error,
                    "an event filter stops the changefeed at it\nhint: To run it, change that filter; to "
                    "leave it out, add one that ignores it.");
    plan->routed =
        ddl_route(coverage_rules(context->coverage), plan->source, plan->is_ignored ? NULL : error);
    plan->runs_routed = !plan->is_ignored;
    if (plan->is_ignored || plan->routed == NULL)
        return plan->is_ignored;
    return !context->keeps_tables || coverage_is_total(context->coverage) ||
           fit_to_tables(context, plan, error);
}

/* Where the text could not be routed, only its session is, for a replacement to run in. */
static void hold_all_tables(const DdlContext *context, DdlPlan *plan) {
    if (plan->source == NULL)
        plan->source = message_copy(plan->original);
    g_autofree char *database =
        table_rules_route_database(coverage_rules(context->coverage), plan->source->database);
    Pb__Ddl routed = *plan->source;
    routed.database = database;
    plan->routed = message_copy(&routed);
    plan->holds_all = true;
}

DdlPlan *ddl_plan_new(const DdlContext *context, Pb__Ddl *ddl) {
    g_autoptr(DdlPlan) plan = g_new0(DdlPlan, 1);
    plan->original = ddl;
    plan->steps = g_ptr_array_new_with_free_func(message_free);
    bool is_accepted = fill_plan(context, plan, &plan->refusal);
    if ((is_accepted && plan->source == NULL) || (plan->is_ignored && !context->keeps_tables))
        return NULL;
    if (plan->routed == NULL)
        hold_all_tables(context, plan);
    return g_steal_pointer(&plan);
}

/* The body of a routine, a trigger or an event has semicolons of its own. */
static bool is_one_statement(const Pb__Ddl *ddl) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = sql_lexer_start(slice_of_field(ddl->text), &context);
    if (sql_lexer_peek(&lexer).kind == TOKEN_END)
        return false;
    for (Token token = sql_lexer_next(&lexer); token.kind != TOKEN_END; token = sql_lexer_next(&lexer)) {
        if (token_is_symbol(token, ';'))
            return ddl->kind >= PB__DDL__KIND__ROUTINE;
    }
    return true;
}

void ddl_plan_override(DdlPlan *plan, const Pb__DdlOverride *override) {
    g_clear_error(&plan->refusal);
    g_ptr_array_set_size(plan->steps, 0);
    plan->runs_routed = false;
    plan->is_ignored = false;
    plan->cut_events = 0;
    plan->empties_database = false;
    plan->holds_all |= override->n_replacements > 0;
    for (size_t i = 0; i < override->n_replacements && plan->refusal == NULL; i++) {
        Pb__Ddl *step = ddl_in_session_of(plan->routed, slice_of_field(override->replacements[i]));
        g_ptr_array_add(plan->steps, step);
        if (!is_one_statement(step))
            fail(&plan->refusal,
                 "its replacement number %zu is not exactly one statement\n"
                 "hint: Give each statement by itself.",
                 i + 1);
    }
}

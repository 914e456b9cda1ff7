#include "appliance/rules/ddl_select.h"

#include "appliance/rules/ddl_events.h"
#include "appliance/rules/ddl_text.h"
#include "appliance/rules/view_names.h"
#include "proto/span.h"

#define COPY_ANEW                                                                                            \
    "take it out of the filter, go on, drop it on the target and put it back, which copies it anew"

CoverKind ddl_cover_kind(const Pb__Ddl *ddl) {
    if (ddl->kind <= PB__DDL__KIND__DROP_DATABASE || ddl->kind == PB__DDL__KIND__TRIGGER)
        return COVER_DATABASE;
    return ddl->kind <= PB__DDL__KIND__VIEW ? COVER_TABLE : COVER_PROGRAMS;
}

bool ddl_context_covers(const DdlContext *context, CoverKind kind, const char *database, const char *table) {
    return coverage_is_total(context->coverage) ||
           position_before(coverage_since(context->coverage, kind, database, table), context->position);
}

static bool covers(const DdlContext *context, const Pb__DdlName *name) {
    return ddl_context_covers(context, COVER_TABLE, name->database, name->table);
}

static DdlVerdict judge(const DdlContext *context, const Pb__Ddl *ddl, const char *database,
                        const char *table) {
    return context->filters == NULL ? DDL_KEPT : ddl_rules_judge(context->filters, ddl, database, table);
}

static char *span_of(const Pb__DdlName *name) {
    return span_name(name->database, name->table);
}

static void take_whole(DdlPlan *plan, bool is_ignored) {
    plan->source = message_copy(plan->original);
    plan->is_ignored = is_ignored;
}

/* Puts `list` in place of all the statement's names. */
static bool take_list(DdlPlan *plan, const char *list, GError **error) {
    const Pb__Ddl *ddl = plan->original;
    const Pb__DdlName *last = ddl->names[ddl->n_names - 1];
    DdlEdit edit = {.ddl = ddl};
    ddl_edit_replace(&edit, ddl->names[0]->offset, last->offset + last->size - ddl->names[0]->offset, list);
    plan->source = ddl_edit_finish(&edit, ddl->database, error);
    return plan->source != NULL;
}

static bool select_drops(const DdlContext *context, DdlPlan *plan, GError **error) {
    const Pb__Ddl *ddl = plan->original;
    /* A view that reads an unwanted table was never created. */
    bool needs_test = ddl->kind == PB__DDL__KIND__VIEW && context->keeps_tables &&
                      !coverage_is_total(context->coverage) && !ddl_starts_with(ddl, "EXISTS");
    g_autoptr(GString) list = g_string_new(needs_test ? "IF EXISTS " : "");
    size_t covered = 0;
    size_t kept = 0;
    for (size_t i = 0; i < ddl->n_names; i++) {
        const Pb__DdlName *name = ddl->names[i];
        if (!covers(context, name))
            continue;
        covered++;
        g_autofree char *span = span_of(name);
        if (judge(context, ddl, name->database, name->table) == DDL_KEPT)
            g_string_append_printf(list, "%s%s", kept++ == 0 ? "" : ", ", span);
    }
    if (kept > 0 && (kept < ddl->n_names || needs_test))
        return take_list(plan, list->str, error);
    if (covered > 0)
        take_whole(plan, kept == 0);
    return true;
}

static bool refuse_entry(const char *from, const char *to, GError **error) {
    return fail(
        error,
        "it renames %s, which the filter leaves out, to %s, so the target lacks that table's rows\n"
        "hint: If an online schema change made it, have the filter take its helper tables from now on. "
        "As for %s, " COPY_ANEW ".",
        from, to, to);
}

/* The tables of one RENAME, as it goes from pair to pair. */
typedef struct {
    GHashTable *ours;      /* Unwanted names that hold a table of the sink's. */
    GHashTable *strangers; /* Wanted names that hold a table that the sink lacks, and where it came from. */
    GString *list;
    size_t covered;
    size_t kept;
} Renaming;

static void follow_pair(const DdlContext *context, const Pb__Ddl *ddl, size_t index, Renaming *renaming) {
    const Pb__DdlName *from = ddl->names[index];
    const Pb__DdlName *to = ddl->names[index + 1];
    g_autofree char *old_span = span_of(from);
    g_autofree char *new_span = span_of(to);
    bool was_stranger = g_hash_table_remove(renaming->strangers, old_span);
    bool is_ours = g_hash_table_remove(renaming->ours, old_span) || (covers(context, from) && !was_stranger);
    if (!is_ours && !covers(context, to))
        return;
    renaming->covered++;
    const Pb__DdlName *judged = covers(context, from) ? from : to;
    if (judge(context, ddl, judged->database, judged->table) != DDL_KEPT)
        return;
    if (!is_ours && context->keeps_tables) {
        g_hash_table_insert(renaming->strangers, g_steal_pointer(&new_span), g_steal_pointer(&old_span));
        return;
    }
    g_string_append_printf(renaming->list, "%s%s TO %s", renaming->kept++ == 0 ? "" : ", ", old_span,
                           new_span);
    g_hash_table_add(renaming->ours, g_steal_pointer(&new_span));
}

/* A table that is renamed out of the filter is renamed in the sink too, and left there. */
static bool select_renames(const DdlContext *context, DdlPlan *plan, GError **error) {
    const Pb__Ddl *ddl = plan->original;
    g_autoptr(GHashTable) ours = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) strangers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GString) list = g_string_new(NULL);
    Renaming renaming = {.ours = ours, .strangers = strangers, .list = list};
    for (size_t i = 0; i + 1 < ddl->n_names; i += 2)
        follow_pair(context, ddl, i, &renaming);
    GHashTableIter left;
    void *to = NULL;
    void *from = NULL;
    g_hash_table_iter_init(&left, strangers);
    if (g_hash_table_iter_next(&left, &to, &from))
        return refuse_entry(from, to, error);
    if (renaming.kept > 0 && renaming.kept < ddl->n_names / 2)
        return take_list(plan, list->str, error);
    if (renaming.covered > 0)
        take_whole(plan, renaming.kept == 0);
    return true;
}

/* `ours` is a name in it that is wanted. */
static bool check_other_name(const DdlContext *context, const Pb__Ddl *ddl, const Pb__DdlName *ours,
                             const Pb__DdlName *other, GError **error) {
    if (other->role == PB__DDL_NAME__ROLE__NEW || covers(context, other) ||
        database_is_internal(other->database))
        return true;
    g_autofree char *our_span = span_of(ours);
    g_autofree char *other_span = span_of(other);
    if (other->role == PB__DDL_NAME__ROLE__SUBJECT && ours->role == PB__DDL_NAME__ROLE__NEW)
        return refuse_entry(other_span, our_span, error);
    if (other->role == PB__DDL_NAME__ROLE__SUBJECT)
        return fail(error,
                    "it moves rows between %s and %s, which the filter leaves out\n"
                    "hint: As for %s, " COPY_ANEW ".",
                    our_span, other_span, our_span);
    return !ddl_is_like(ddl) ||
           fail(error,
                "it takes its definition from %s, which the filter leaves out\n"
                "hint: As for %s, take it out of the filter, go on, and put it back, which copies it.",
                other_span, our_span);
}

/* Never without its rename, since the later changes would then go to a name that the sink lacks. */
static bool take_kept_clauses(const DdlContext *context, DdlPlan *plan, const Pb__DdlName *ours,
                              GError **error) {
    g_autoptr(GArray) ignored =
        ddl_rules_ignored_changes(context->filters, plan->original, ours->database, ours->table);
    for (guint i = 0; i < ignored->len; i++)
        plan->cut_events |= g_array_index(ignored, EventSet, i);
    if ((plan->cut_events & EVENT_BIT(EVENT_RENAME_TABLE)) == 0)
        plan->source = ddl_without_changes(plan->original, ignored);
    return plan->source != NULL ||
           fail(error,
                "an event filter ignores some of its changes, and ringfeed cannot cut those out\n"
                "hint: Make the wanted changes on the target by hand, and leave the statement out with "
                "ignore-sql.");
}

static bool select_table(const DdlContext *context, DdlPlan *plan, GError **error) {
    const Pb__Ddl *ddl = plan->original;
    const Pb__DdlName *ours = NULL;
    for (size_t i = 0; ours == NULL && i < ddl->n_names; i++) {
        if (ddl->names[i]->role != PB__DDL_NAME__ROLE__MENTIONED && covers(context, ddl->names[i]))
            ours = ddl->names[i];
    }
    if (ours == NULL)
        return true;
    DdlVerdict verdict = judge(context, ddl, ours->database, ours->table);
    for (size_t i = 0; verdict != DDL_IGNORED && context->keeps_tables && i < ddl->n_names; i++) {
        if (!check_other_name(context, ddl, ours, ddl->names[i], error))
            return false;
    }
    if (verdict == DDL_PARTLY_IGNORED)
        return take_kept_clauses(context, plan, ours, error);
    take_whole(plan, verdict == DDL_IGNORED);
    return true;
}

/* The first thing that the view reads and the sink lacks, or NULL. */
static char *find_unwanted_use(const DdlContext *context, const Pb__Ddl *ddl) {
    g_autoptr(GArray) names = view_names(ddl);
    for (guint i = 0; i < names->len; i++) {
        const ViewName *name = &g_array_index(names, ViewName, i);
        CoverKind kind = name->kind == VIEW_FUNCTION ? COVER_PROGRAMS : COVER_TABLE;
        if (name->kind != VIEW_QUALIFIER && !database_is_internal(name->database) &&
            !ddl_context_covers(context, kind, name->database, name->name))
            return span_name(name->database, name->name);
    }
    return NULL;
}

static bool select_view(const DdlContext *context, DdlPlan *plan, GError **error) {
    const Pb__Ddl *ddl = plan->original;
    if (!select_table(context, plan, error))
        return false;
    if (plan->source == NULL || plan->is_ignored || !context->keeps_tables ||
        coverage_is_total(context->coverage))
        return true;
    g_autofree char *missing = find_unwanted_use(context, ddl);
    if (missing == NULL)
        return true;
    g_autofree char *view = span_of(ddl->names[0]);
    g_warning("the view %s is left out, because it reads %s, which the filter leaves out", view, missing);
    g_clear_pointer(&plan->source, message_free);
    if (context->filters != NULL && ddl_starts_with(ddl, "ALTER REPLACE"))
        plan->source = ddl_in_session_printf(ddl, "DROP VIEW IF EXISTS %s", view);
    return true;
}

static void select_by_name(const DdlContext *context, DdlPlan *plan, CoverKind kind, const char *database,
                           const char *table) {
    if (ddl_context_covers(context, kind, database, table))
        take_whole(plan, judge(context, plan->original, database, table) != DDL_KEPT);
}

static bool select_unplaced(const DdlContext *context, DdlPlan *plan, GError **error) {
    bool is_ignored = judge(context, plan->original, plan->original->database, "") != DDL_KEPT;
    if (!is_ignored && context->keeps_tables && !coverage_is_total(context->coverage))
        return fail(error, "ringfeed cannot tell which tables it names, so it cannot filter or route it\n"
                           "hint: Run it on the target by hand if it is needed there, and leave it out with "
                           "ignore-sql in an event filter for *.*.");
    take_whole(plan, is_ignored);
    return true;
}

bool ddl_select(const DdlContext *context, DdlPlan *plan, GError **error) {
    const Pb__Ddl *ddl = plan->original;
    if (ddl->kind == PB__DDL__KIND__UNKNOWN || ddl->n_names == 0)
        return select_unplaced(context, plan, error);
    if (ddl->kind == PB__DDL__KIND__DROP_TABLE ||
        (ddl->kind == PB__DDL__KIND__VIEW && ddl_starts_with(ddl, "DROP")))
        return select_drops(context, plan, error);
    if (ddl->kind == PB__DDL__KIND__RENAME_TABLE)
        return select_renames(context, plan, error);
    if (ddl->kind == PB__DDL__KIND__VIEW)
        return select_view(context, plan, error);
    if (ddl_cover_kind(ddl) == COVER_TABLE)
        return select_table(context, plan, error);
    ScannedName table = {0};
    if (ddl_trigger_table(ddl, &table))
        select_by_name(context, plan, COVER_TABLE, table.database, table.table);
    else
        select_by_name(context, plan, ddl_cover_kind(ddl), ddl->names[0]->database, "");
    g_free(table.database);
    g_free(table.table);
    return true;
}

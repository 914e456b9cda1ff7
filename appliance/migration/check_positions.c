/* Without full row metadata, columns go by position, so each table of the target must be as the source's is.
 */
#include "appliance/migration/check_private.h"
#include "appliance/migration/column_match.h"
#include "appliance/migration/table_list.h"
#include "proto/span.h"

#define SUBJECT "column positions"

enum {
    TABLES_AT_START_MAX = 50
};

static guint extracted_count(const Check *check, const char *span) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    span_split(span, &database, &table);
    g_autoptr(GArray) extracted = row_rules_extracted(check->endpoints->rows, database, table);
    return extracted->len;
}

static bool compare_table(Check *check, const char *span, const char *target, GError **error) {
    g_autoptr(CatalogTable) own = catalog_read_table(check->source.db, span, error);
    g_autoptr(CatalogTable) other = own == NULL ? NULL : catalog_read_table(check->target.db, target, error);
    if (other == NULL || own->is_view)
        return other != NULL;
    guint count = own->columns->len;
    guint wanted = count + extracted_count(check, span);
    g_autofree char *fault = other->columns->len == wanted
                                 ? column_match_fault(own, other, count)
                                 : g_strdup_printf("%u columns against %u", wanted, other->columns->len);
    /* Shards in the middle of a DDL rightly differ from their target. */
    bool may_differ = check->may_resume && check->endpoints->config->shard_mode[0] != '\0';
    if (fault != NULL)
        findings_add(check->findings, may_differ ? FINDING_WARNING : severity_of_misfit(check), SUBJECT,
                     "%s differs from %s on the target (%s), and its rows come without their columns' names\n"
                     "hint: Make the two alike, or set binlog_row_metadata to FULL on the source.",
                     span, target, fault);
    return true;
}

bool check_column_positions(Check *check, GError **error) {
    if (checked_variable_is(&check->source, "binlog_row_metadata", "FULL"))
        return true;
    if (!sees_all_tables(check)) {
        findings_add(check->findings, FINDING_OK, SUBJECT, "not compared: that takes SELECT on the source");
        return true;
    }
    const TableRules *rules = check->endpoints->tables;
    g_autoptr(GPtrArray) spans = table_list_keep_wanted(table_list_names(check->source.db, error), rules);
    g_autoptr(GPtrArray) target_list = spans == NULL ? NULL : table_list_names(check->target.db, error);
    if (target_list == NULL)
        return false;
    g_autoptr(GHashTable) on_target = table_list_as_set(target_list);
    guint finding_count = check->findings->len;
    guint compared = 0;
    for (guint i = 0; i < spans->len && (check->depth == CHECK_IN_FULL || compared < TABLES_AT_START_MAX);
         i++) {
        g_autofree char *target = table_rules_route_span(rules, spans->pdata[i]);
        if (!g_hash_table_contains(on_target, target))
            continue;
        compared++;
        if (!compare_table(check, spans->pdata[i], target, error))
            return false;
    }
    if (check->findings->len == finding_count)
        findings_add(check->findings, FINDING_OK, SUBJECT, "alike in the %u table%s that both servers have",
                     compared, plural(compared));
    return true;
}

/* Skipping or replacing the DDL that a changefeed has failed at. */
#include "appliance/coordinator/body_fields.h"
#include "appliance/coordinator/orders.h"
#include "proto/binlog_ts.h"

#include <inttypes.h>

/* The one part that the order can mean. */
static Pb__Record *find_failed_part(const Operation *operation, GError **error) {
    Pb__Record *failed = NULL;
    for (size_t i = 0; i < record_part_count(operation->record); i++) {
        Pb__Record *part = record_part(operation->record, i);
        if (!operation_is_for(operation, part) || part->status->failed_ddl == NULL)
            continue;
        if (failed != NULL) {
            refuse(error, API_UPDATE_REFUSED,
                   "the sources %s and %s have both failed at a DDL\nhint: Name one with --source-id.",
                   leg_source_id(failed->definition), leg_source_id(part->definition));
            return NULL;
        }
        failed = part;
    }
    if (failed == NULL)
        refuse(error, API_UPDATE_REFUSED,
               "changefeed %s has not failed at a DDL%s\nhint: `ringfeed changefeed query` shows its state.",
               operation->id, operation->source_id == NULL ? "" : " of that source");
    return failed;
}

static bool require_failed_ddl(Operation *operation, Pb__Record **part, GError **error) {
    if (!order_choose_source(operation, error))
        return false;
    *part = find_failed_part(operation, error);
    if (*part == NULL)
        return false;
    const Pb__FailedDdl *ddl = (*part)->status->failed_ddl;
    uint64_t ts = ddl->ts;
    if (!body_ts(operation->body, "ddl_ts", &ts, error))
        return false;
    return ts == ddl->ts || refuse(error, API_UPDATE_REFUSED,
                                   "the DDL that failed has the ts %" PRIu64 ", not %" PRIu64
                                   "\nhint: `ringfeed changefeed query` shows it, as failed_ddl.",
                                   ddl->ts, ts);
}

/* It comes last, and an earlier decision about the same statement goes. */
static void add_override(Pb__Changefeed *definition, const Pb__DdlOverride *decision) {
    Pb__DdlOverride **all =
        g_renew(Pb__DdlOverride *, definition->ddl_overrides, definition->n_ddl_overrides + 1);
    size_t kept = 0;
    for (size_t i = 0; i < definition->n_ddl_overrides; i++) {
        if (all[i]->ts == decision->ts && all[i]->ordinal == decision->ordinal)
            message_free(all[i]);
        else
            all[kept++] = all[i];
    }
    all[kept] = message_copy(decision);
    definition->ddl_overrides = all;
    definition->n_ddl_overrides = kept + 1;
}

static void log_override(const Pb__Record *part, const Pb__DdlOverride *decision) {
    g_autofree char *place = binlog_ts_describe(part->status->checkpoint, decision->ts);
    g_message("changefeed %s %s the DDL at %s: %.*s", part->definition->id,
              decision->n_replacements == 0 ? "skips" : "replaces", place, (int)decision->original.len,
              decision->original.len == 0 ? "" : (const char *)decision->original.data);
    for (size_t i = 0; i < decision->n_replacements; i++)
        g_message("changefeed %s runs in its place: %.*s", part->definition->id,
                  (int)decision->replacements[i].len, (const char *)decision->replacements[i].data);
}

static bool override_ddl(Operation *operation, Pb__Record *part, ProtobufCBinaryData *replacements,
                         size_t count, GError **error) {
    g_autoptr(Pb__Record) failed = message_copy(part); /* Going on forgets the statement. */
    const Pb__FailedDdl *ddl = failed->status->failed_ddl;
    Pb__DdlOverride decision = PB__DDL_OVERRIDE__INIT;
    decision.ts = ddl->ts;
    decision.ordinal = ddl->ordinal;
    decision.original = ddl->text;
    decision.replacements = replacements;
    decision.n_replacements = count;
    decision.decided_at_us = g_get_real_time();
    add_override(part->definition, &decision);
    record_go_on(part);
    if (!operation_save(operation, error))
        return false;
    log_override(part, &decision);
    return true;
}

bool order_skip(Operation *operation, GError **error) {
    static const char *const fields[] = {"ddl_ts", "source_id", NULL};
    Pb__Record *part = NULL;
    return body_has_only(operation->body, fields, error) && require_failed_ddl(operation, &part, error) &&
           override_ddl(operation, part, NULL, 0, error);
}

bool order_replace(Operation *operation, GError **error) {
    static const char *const fields[] = {"statements", "ddl_ts", "source_id", NULL};
    Pb__Record *part = NULL;
    if (!body_has_only(operation->body, fields, error) || !require_failed_ddl(operation, &part, error) ||
        !order_require_right_to_secrets(operation, error))
        return false;
    const json_t *statements = json_object_get(operation->body, "statements");
    size_t count = json_array_size(statements);
    g_autofree ProtobufCBinaryData *replacements = g_new(ProtobufCBinaryData, count);
    bool is_valid = count > 0;
    for (size_t i = 0; i < count && is_valid; i++) {
        const char *text = json_string_value(json_array_get(statements, i));
        is_valid = text != NULL && text[strspn(text, " \t\r\n;")] != '\0';
        if (is_valid)
            replacements[i] = field_of_slice(slice_of_text(text));
    }
    if (!is_valid)
        return refuse(error, API_INVALID_PARAMETER,
                      "statements is not a list of SQL statements\nhint: Give one or more, or skip the DDL.");
    return override_ddl(operation, part, replacements, count, error);
}

#include "sinks/mysql/writer.h"

#define LAX_MODE "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES"

bool session_queue_mode(Session *session, bool is_strict, bool check_foreign_keys, GError **error) {
    if (session->is_strict == is_strict && session->checks_foreign_keys == check_foreign_keys)
        return true;
    session->is_strict = is_strict;
    session->checks_foreign_keys = check_foreign_keys;
    buffer_add_text(batch_sql(session->batch), is_strict ? "SET sql_mode='STRICT_ALL_TABLES," LAX_MODE "'"
                                                         : "SET sql_mode='" LAX_MODE "'");
    return batch_add(session->batch, check_foreign_keys ? ",foreign_key_checks=1" : ",foreign_key_checks=0",
                     error);
}

bool writer_set_up(Writer *writer, const Plan *plan, bool check_foreign_keys, GError **error) {
    return session_queue_mode(writer->session, !plan->is_exact || writer->is_strict, check_foreign_keys,
                              error);
}

bool change_can_be_compacted(const Change *change) {
    const Plan *plan = change->plan;
    return plan->is_compactable && !plan->table->in_order &&
           !(change_row(change).header.flags & (ROW_PARTIAL | ROW_COPIED));
}

bool write_changes(Writer *writer, const Change *changes, size_t count, GError **error) {
    if (writer->manner == MANNER_ONE_BY_ONE || !writer->session->sink->compacts)
        return write_in_order(writer, changes, count, error);
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool compacts = change_can_be_compacted(&changes[first]);
        end = first + 1;
        while (end < count && change_can_be_compacted(&changes[end]) == compacts &&
               (!compacts || changes[end].plan == changes[first].plan))
            end++;
        if (!(compacts ? write_compacted : write_in_order)(writer, changes + first, end - first, error))
            return false;
    }
    return true;
}

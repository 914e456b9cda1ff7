/* TiDB keeps the expression and the bounds as SQL. */
#include "appliance/sources/tikv/schema/partition_text.h"

#include "appliance/sources/tikv/schema/column_text.h"

#include <inttypes.h>

enum {
    BY_NOTHING = 0, /* While a table gains or loses its partitioning. */
    BY_RANGE = 1,
    BY_HASH = 2,
    BY_LIST = 3,
    BY_KEY = 4,
};

static void add_method(const TidbJson *partitioning, int64_t method, Buffer *out) {
    static const char *const names[] = {
        [BY_RANGE] = "RANGE", [BY_HASH] = "HASH", [BY_LIST] = "LIST", [BY_KEY] = "KEY"};
    const TidbJson *columns = tidb_field(partitioning, "columns");
    bool has_columns = json_array_size(columns) > 0;
    bool says_columns = has_columns && (method == BY_RANGE || method == BY_LIST);
    buffer_printf(out, "\nPARTITION BY %s%s ", names[method], says_columns ? " COLUMNS" : "");
    if (has_columns && !tidb_flag(partitioning, "is_empty_columns"))
        tidb_text_add_names(columns, out);
    else
        buffer_printf(out, "(%s)", tidb_text(partitioning, "expr"));
}

static void add_values(const TidbJson *values, Buffer *out) {
    for (size_t i = 0; i < json_array_size(values); i++) {
        buffer_add_text(out, i == 0 ? "" : ",");
        buffer_add_slice(out, tidb_bytes_of(json_array_get(values, i)));
    }
}

static bool takes_all_others(const TidbJson *tuples) {
    const char *first = json_string_value(json_array_get(json_array_get(tuples, 0), 0));
    return json_array_size(tuples) == 0 ||
           (json_array_size(tuples) == 1 && first != NULL && g_ascii_strcasecmp(first, "DEFAULT") == 0);
}

static void add_list(const TidbJson *tuples, Buffer *out) {
    if (takes_all_others(tuples)) {
        buffer_add_text(out, " DEFAULT");
        return;
    }
    buffer_add_text(out, " VALUES IN (");
    for (size_t i = 0; i < json_array_size(tuples); i++) {
        const TidbJson *tuple = json_array_get(tuples, i);
        bool is_single = json_array_size(tuple) == 1;
        buffer_printf(out, "%s%s", i == 0 ? "" : ",", is_single ? "" : "(");
        add_values(tuple, out);
        buffer_add_text(out, is_single ? "" : ")");
    }
    buffer_add_text(out, ")");
}

static void add_partition(const TidbJson *partition, int64_t method, Buffer *out) {
    buffer_add_text(out, "PARTITION ");
    tidb_text_add_name(tidb_name(partition, "name"), out);
    if (method == BY_RANGE) {
        buffer_add_text(out, " VALUES LESS THAN (");
        add_values(tidb_field(partition, "less_than"), out);
        buffer_add_text(out, ")");
    }
    if (method == BY_LIST)
        add_list(tidb_field(partition, "in_values"), out);
    tidb_text_add_comment(partition, out);
}

bool tidb_partition_text_add(const TidbJson *definition, Buffer *out, GError **error) {
    const TidbJson *partitioning = tidb_field(definition, "partition");
    int64_t method = tidb_number(partitioning, "type");
    if (!tidb_flag(partitioning, "enable") || method == BY_NOTHING)
        return true;
    if (method < BY_RANGE || method > BY_KEY)
        return fail(error,
                    "it is partitioned by the unknown method %" PRId64 "\n"
                    "hint: Upgrade ringfeed to a version that knows this cluster, or leave the table out.",
                    method);
    add_method(partitioning, method, out);
    tidb_foreach(partition, partitioning, "definitions") {
        buffer_add_text(out, partition_index == 0 ? " (\n  " : ",\n  ");
        add_partition(partition, method, out);
    }
    buffer_add_text(out, "\n)");
    return true;
}

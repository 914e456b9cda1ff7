#include "appliance/rules/coverage.h"

#include "proto/coverage.pb-c.h"
#include "proto/span.h"

enum {
    COVERAGE_FORMAT = 1
};

/* Several eras may begin at one mark, each with a range of ordinals of its own. */
#define ERA_ORDINALS (UINT64_C(1) << 32)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Coverage, message_free)

typedef struct {
    Pb__Era *stored;
    TableRules *rules;
} Era;

struct Coverage {
    GArray *eras; /* Never empty. */
    Pb__Config *config;
    bool has_changed;
    bool is_outdated;
};

static void era_clear(void *element) {
    Era *era = element;
    message_free(era->stored);
    table_rules_free(era->rules);
}

static Era *era_at(const Coverage *coverage, guint index) {
    return &g_array_index(coverage->eras, Era, index);
}

static Era *present_era(const Coverage *coverage) {
    return era_at(coverage, coverage->eras->len - 1);
}

static Position start_of(const Era *era) {
    return (Position){era->stored->ts, era->stored->ordinal};
}

static bool insert_era(Coverage *coverage, guint index, const Pb__Era *stored, GError **error) {
    Era era = {.rules = table_rules_new(stored->config, error)};
    if (era.rules == NULL)
        return false;
    era.stored = message_copy(stored);
    g_array_insert_val(coverage->eras, index, era);
    return true;
}

/* Not what picks a topic or a partition. */
static Pb__Route naming_part_of(const Pb__Route *route) {
    Pb__Route part = PB__ROUTE__INIT;
    part.matcher = route->matcher;
    part.n_matcher = route->n_matcher;
    part.target_schema = route->target_schema;
    part.target_table = route->target_table;
    part.extract_columns = route->extract_columns;
    part.n_extract_columns = route->n_extract_columns;
    return part;
}

/* A new message with only what decides on tables and their names, and the default in one spelling. */
static Pb__Config *table_part_of(const Pb__Config *config) {
    g_autofree Pb__Route *routes = g_new(Pb__Route, config->n_routes);
    g_autofree Pb__Route **pointers = g_new(Pb__Route *, config->n_routes);
    Pb__Config part = PB__CONFIG__INIT;
    bool takes_all = config->n_rules == 1 && g_str_equal(config->rules[0], "*.*");
    part.rules = config->rules;
    part.n_rules = takes_all ? 0 : config->n_rules;
    part.routes = pointers;
    for (size_t i = 0; i < config->n_routes; i++) {
        routes[i] = naming_part_of(config->routes[i]);
        if (route_changes_tables(&routes[i]))
            pointers[part.n_routes++] = &routes[i];
    }
    if (part.n_routes > 0)
        part.shard_mode = config->shard_mode;
    part.case_sensitive = config->case_sensitive && part.n_rules + part.n_routes > 0;
    return message_copy(&part);
}

/* It is stored in the sink, so it leaves out the parts that may hold a secret. */
static Pb__Config *storable_part_of(const Pb__Config *config) {
    Pb__Config part = config != NULL ? *config : (Pb__Config)PB__CONFIG__INIT;
    part.consistent = NULL;
    part.n_sink_options = 0;
    return message_copy(&part);
}

Coverage *coverage_new(const Pb__Config *config, GError **error) {
    g_autoptr(Coverage) coverage = g_new0(Coverage, 1);
    coverage->eras = g_array_new(false, false, sizeof(Era));
    g_array_set_clear_func(coverage->eras, era_clear);
    coverage->config = storable_part_of(config);
    Pb__Era era = PB__ERA__INIT;
    era.config = table_part_of(coverage->config);
    bool is_valid = insert_era(coverage, 0, &era, error);
    message_free(era.config);
    return is_valid ? g_steal_pointer(&coverage) : NULL;
}

void coverage_free(Coverage *coverage) {
    if (coverage == NULL)
        return;
    g_array_unref(coverage->eras);
    message_free(coverage->config);
    g_free(coverage);
}

static bool are_equal(const Pb__Config *left, const Pb__Config *right) {
    g_auto(Buffer) packed_left = {0};
    g_auto(Buffer) packed_right = {0};
    message_pack(left, &packed_left);
    message_pack(right, &packed_right);
    return slice_equal(buffer_slice(&packed_left), buffer_slice(&packed_right));
}

static bool is_whole(const Pb__Coverage *record) {
    for (size_t i = 0; i < record->n_eras; i++) {
        if (record->eras[i]->config == NULL)
            return false;
    }
    return record->n_eras > 0 && record->whole_config != NULL;
}

static Pb__Coverage *read_record(Slice stored, GError **error) {
    g_autoptr(Pb__Coverage) record = pb__coverage__unpack(NULL, stored.size, stored.data);
    if (record != NULL && record->format > COVERAGE_FORMAT)
        fail(error,
             "the record of its table rules has format %u, and this ringfeed reads up to %d\n"
             "hint: Run the newer ringfeed that wrote it.",
             record->format, COVERAGE_FORMAT);
    else if (record == NULL || !is_whole(record))
        fail(error, "the record of its table rules is damaged\n"
                    "hint: Copy the data again, under a new --changefeed-id.");
    else
        return g_steal_pointer(&record);
    return NULL;
}

Pb__Config *coverage_read_config(Slice stored, GError **error) {
    g_autoptr(Pb__Coverage) record = read_record(stored, error);
    return record == NULL ? NULL : message_copy(record->whole_config);
}

bool coverage_restore(Coverage *coverage, GBytes *stored, uint64_t checkpoint_ts, GError **error) {
    g_autoptr(Pb__Coverage) record =
        read_record(slice_of(g_bytes_get_data(stored, NULL), g_bytes_get_size(stored)), error);
    if (record == NULL)
        return false;
    for (size_t i = 0; i < record->n_eras; i++) {
        bool is_over = i + 1 < record->n_eras && record->eras[i + 1]->ts < checkpoint_ts;
        if (!is_over && !insert_era(coverage, coverage->eras->len - 1, record->eras[i], error))
            return false;
    }
    coverage->has_changed =
        !are_equal(present_era(coverage)->stored->config, record->eras[record->n_eras - 1]->config);
    coverage->is_outdated = !are_equal(coverage->config, record->whole_config);
    present_era(coverage)->stored->ts = start_of(present_era(coverage) - 1).ts;
    if (!coverage->has_changed)
        g_array_remove_index(coverage->eras, coverage->eras->len - 1);
    return true;
}

bool coverage_has_changed(const Coverage *coverage) {
    return coverage->has_changed;
}

bool coverage_is_outdated(const Coverage *coverage) {
    return coverage->is_outdated;
}

void coverage_begin_era(Coverage *coverage, uint64_t ts) {
    Era *era = present_era(coverage);
    Position earlier = start_of(era - 1);
    era->stored->ts = MAX(ts, earlier.ts);
    era->stored->ordinal = earlier.ordinal + ERA_ORDINALS;
    coverage->has_changed = false;
}

Position coverage_era_start(const Coverage *coverage) {
    return start_of(present_era(coverage));
}

GBytes *coverage_pack(const Coverage *coverage) {
    g_autoptr(GPtrArray) eras = g_ptr_array_new();
    for (guint i = 0; i < coverage->eras->len; i++)
        g_ptr_array_add(eras, era_at(coverage, i)->stored);
    Pb__Coverage record = PB__COVERAGE__INIT;
    record.format = COVERAGE_FORMAT;
    record.eras = (Pb__Era **)eras->pdata;
    record.n_eras = eras->len;
    record.whole_config = coverage->config;
    g_auto(Buffer) packed = {0};
    message_pack(&record, &packed);
    return g_bytes_new(packed.data, packed.size);
}

const TableRules *coverage_rules(const Coverage *coverage) {
    return present_era(coverage)->rules;
}

bool coverage_is_total(const Coverage *coverage) {
    for (guint i = 0; i < coverage->eras->len; i++) {
        const Pb__Config *config = era_at(coverage, i)->stored->config;
        if (config->n_rules + config->n_routes > 0)
            return false;
    }
    return true;
}

/* NULL if the rules do not want it. */
static char *target_of(const TableRules *rules, CoverKind kind, const char *database, const char *table) {
    if (kind == COVER_TABLE) {
        g_autofree char *span = span_name(database, table);
        return table_rules_want_table(rules, database, table) ? table_rules_route_span(rules, span) : NULL;
    }
    bool is_wanted = kind == COVER_DATABASE ? table_rules_want_database(rules, database)
                                            : table_rules_want_whole_database(rules, database);
    return is_wanted ? table_rules_route_database(rules, database) : NULL;
}

Position coverage_since(const Coverage *coverage, CoverKind kind, const char *database, const char *table) {
    g_autofree char *target = target_of(coverage_rules(coverage), kind, database, table);
    if (target == NULL)
        return POSITION_MAX;
    for (guint i = coverage->eras->len - 1; i > 0; i--) {
        g_autofree char *earlier = target_of(era_at(coverage, i - 1)->rules, kind, database, table);
        if (g_strcmp0(earlier, target) != 0)
            return start_of(era_at(coverage, i));
    }
    return (Position){0, 0};
}

Position coverage_of_span(const Coverage *coverage, const char *span) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (!span_split(span, &database, &table))
        return (Position){0, 0};
    return coverage_since(coverage, COVER_TABLE, database, table);
}

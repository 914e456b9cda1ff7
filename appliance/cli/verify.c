/* ringfeed verify */
#include "appliance/migration/verify.h"
#include "appliance/cli/commands.h"
#include "appliance/cli/endpoint_flags.h"
#include "appliance/migration/findings.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEFAULT_TIMEOUT_MS = 60000,
    DEFAULT_NAMES = 20,
    NAMES_MAX = 10000,
};

static const char summary[] =
    "Compares every row of the target with the source's, by checksums that the servers compute.\n"
    "Through a running appliance it is exact while the source takes writes.";
static const char examples[] = "Examples:\n"
                               "  ringfeed verify\n"
                               "  ringfeed verify --data-dir /var/lib/ringfeed --table 'shop.*' --repair\n";

typedef struct {
    bool repairs;
    bool is_narrowed; /* By --table. */
    bool is_filtered;
    bool is_cut_over;
    bool has_differing_merge;
    uint64_t tables;
    uint64_t skipped_tables;
    uint64_t excused_tables;
    uint64_t rows;
    uint64_t repaired_rows;
    uint64_t differing_tables;
} Tally;

static void print_details(const TableVerdict *verdict, bool repairs) {
    if (verdict->definition_fault != NULL)
        printf("  %s\n", verdict->definition_fault);
    for (guint i = 0; i < verdict->row_names->len; i++)
        printf("  %s\n", (const char *)verdict->row_names->pdata[i]);
    if (repairs && verdict->repair_obstacle != NULL)
        printf("  not repaired: %s\n", verdict->repair_obstacle);
}

static void on_cutover(void *context) {
    Tally *tally = context;
    tally->is_cut_over = true;
}

/* The caller frees it. */
static char *name_of(const TableVerdict *verdict) {
    if (verdict->shard_count > 0)
        return g_strdup_printf("%u shard%s -> %s", verdict->shard_count, plural(verdict->shard_count),
                               verdict->target_span);
    GString *name = g_string_new(verdict->span);
    if (verdict->source_id != NULL)
        g_string_append_printf(name, " of %s", verdict->source_id);
    if (!g_str_equal(verdict->span, verdict->target_span))
        g_string_append_printf(name, " -> %s", verdict->target_span);
    return g_string_free(name, false);
}

static void on_verdict(void *context, const TableVerdict *verdict) {
    Tally *tally = context;
    g_autofree char *name = name_of(verdict);
    if (verdict->excuse != NULL) {
        printf("skipped   %s: %s\n", name, verdict->excuse);
        tally->excused_tables++;
        return;
    }
    if (verdict->is_gone && verdict->differing_rows == verdict->repaired_rows) {
        printf("skipped   %s: dropped or renamed meanwhile\n", name);
        tally->skipped_tables++;
        return;
    }
    bool was_equal = verdict->definition_fault == NULL && verdict->differing_rows == 0;
    bool differs = verdict->definition_fault != NULL || verdict->differing_rows > verdict->repaired_rows;
    const char *outcome = was_equal ? "equal" : "repaired";
    printf("%-9s %s: %" PRIu64 " row%s", differs ? "DIFFERS" : outcome, name, verdict->rows,
           plural(verdict->rows));
    if (verdict->differing_rows > 0)
        printf(", %" PRIu64 " different", verdict->differing_rows);
    if (verdict->cut_columns > 0)
        printf(", without %u column%s that a selector cuts", verdict->cut_columns,
               plural(verdict->cut_columns));
    tally->is_filtered |= verdict->cut_columns > 0;
    printf("\n");
    if (!was_equal)
        print_details(verdict, tally->repairs);
    fflush(stdout);
    tally->tables++;
    tally->rows += verdict->rows;
    tally->repaired_rows += verdict->repaired_rows;
    tally->differing_tables += differs;
    tally->has_differing_merge |= differs && verdict->shard_count > 0;
}

static const char *equality(const Tally *tally) {
    if (tally->skipped_tables > 0)
        return "The compared tables are equal. Some were skipped; verify again to find their new names.";
    if (tally->excused_tables > 0)
        return "The compared tables are equal. Those that are skipped were not compared.";
    if (tally->is_narrowed)
        return "The chosen tables are equal; no others were compared.";
    return tally->is_filtered ? "The target equals the source in all that the changefeed takes."
                              : "The target equals the source.";
}

static const char *remedy(const Tally *tally) {
    if (tally->is_cut_over)
        return "It has been cut over to, so these may be the applications' own writes. Do not copy over "
               "them.";
    if (tally->has_differing_merge && !tally->repairs)
        return "Mend a merged table by hand; rows of a shard that was dropped or truncated show as extra. "
               "`ringfeed verify --repair` mends the others.";
    return tally->repairs ? "Do what the line under each says."
                          : "`ringfeed verify --repair` copies the differing rows again.";
}

static bool conclude(const Tally *tally, GError **error) {
    printf("\nCompared %" PRIu64 " row%s in %" PRIu64 " table%s.\n", tally->rows, plural(tally->rows),
           tally->tables, plural(tally->tables));
    if (tally->repaired_rows > 0)
        printf("Repaired %" PRIu64 " row%s; run `ringfeed verify` again for proof.\n", tally->repaired_rows,
               plural(tally->repaired_rows));
    else if (tally->differing_tables == 0)
        puts(equality(tally));
    fflush(stdout);
    if (tally->differing_tables == 0)
        return true;
    return fail(error, "the target differs from the source in %" PRIu64 " table%s\nhint: %s",
                tally->differing_tables, plural(tally->differing_tables), remedy(tally));
}

static bool read_names_max(const char *text, size_t *names_max, GError **error) {
    guint64 number = DEFAULT_NAMES;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 0, NAMES_MAX, &number, NULL))
        return fail(error, "--max-keys cannot be \"%s\"\nhint: Give a whole number from 0 to %d.", text,
                    NAMES_MAX);
    *names_max = number;
    return true;
}

static void warn_unless_held(const GPtrArray *legs) {
    for (guint i = 0; i < legs->len; i++) {
        const Endpoints *endpoints = legs->pdata[i];
        if (endpoints->has_appliance)
            continue;
        printf("%s in %s, so the servers are compared as they are: changes on their way show as "
               "differences.\n\n",
               endpoints->is_served ? "The changefeed does not run" : "No appliance runs",
               endpoints->data_dir);
        return;
    }
}

bool command_verify(int argc, char **argv, GError **error) {
    g_auto(GStrv) tables = NULL;
    g_autofree char *timeout = NULL;
    g_autofree char *max_keys = NULL;
    gboolean repairs = false;
    const GOptionEntry entries[] = {
        {"table", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tables,
         "Only this table; may repeat, and * is any text", "DB.TABLE"},
        {"repair", 0, 0, G_OPTION_ARG_NONE, &repairs, "Copy the differing rows again", NULL},
        {"max-keys", 0, 0, G_OPTION_ARG_FILENAME, &max_keys,
         "How many differing keys of a table to name (20)", "N"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout, "Give up after this long without headway (60s)",
         "TIME"},
        {0},
    };
    g_autoptr(GPtrArray) legs =
        endpoint_flags_parse(argc, argv, &(EndpointUsage){summary, examples, entries, NULL}, error);
    Tally tally = {.repairs = repairs, .is_narrowed = tables != NULL};
    VerifyOptions options = {.tables = tables,
                             .repairs = repairs,
                             .timeout_ms = DEFAULT_TIMEOUT_MS,
                             .on_verdict = on_verdict,
                             .on_cutover = on_cutover,
                             .context = &tally};
    if (legs == NULL || !read_names_max(max_keys, &options.names_max, error) ||
        !options_duration_ms("--timeout", timeout, 1, &options.timeout_ms, error) ||
        !endpoint_flags_prepare_target(legs, error))
        return false;
    for (guint i = 0; i < legs->len; i++)
        tally.is_filtered |= endpoints_are_filtered(legs->pdata[i]);
    warn_unless_held(legs);
    return verify_changefeed(legs, &options, error) && conclude(&tally, error);
}

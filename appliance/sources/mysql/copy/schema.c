/* Reads a source's definitions as of one mark, without locks. It works in rounds: read what is stale, then
 * look at what the binlog has gained meanwhile. A round in which nothing went stale ends at the mark. Only
 * the first rounds are long, so one soon fits between two DDLs. */
#include "appliance/sources/mysql/binlog_source.h"
#include "appliance/sources/mysql/copy/copy_session.h"
#include "appliance/sources/mysql/copy/ddl_watch.h"
#include "appliance/sources/mysql/copy/inventory_schema.h"
#include "appliance/sources/mysql/copy/listing.h"
#include "appliance/sources/mysql/copy/show_create.h"
#include "appliance/sources/source.h"

enum {
    LOCK_WAIT_S = 20
};

typedef struct {
    ShowContext show;
    DdlWatch *watch;
    Inventory *inventory;
    /* Until a listing has nothing that neither an earlier one nor a DDL has named. From then on the DDL
     * tells what comes and goes, and rounds are spared the time that thousands of names take. */
    bool must_list;
} Survey;

static bool has_stale(const Survey *survey) {
    GPtrArray *objects = inventory_objects(survey->inventory);
    for (guint i = 0; i < objects->len; i++) {
        const SchemaObject *object = objects->pdata[i];
        if (object->is_stale)
            return true;
    }
    return false;
}

static bool read_stale(Survey *survey, GError **error) {
    GPtrArray *objects = inventory_objects(survey->inventory);
    for (guint i = 0; i < objects->len; i++) {
        SchemaObject *object = objects->pdata[i];
        if (object->is_stale && !show_create(&survey->show, object, error))
            return false;
    }
    return true;
}

static bool run_round(Survey *survey, GError **error) {
    if (!read_stale(survey, error))
        return false;
    g_autoptr(DbRows) listing = survey->must_list ? listing_read(survey->show.db, error) : NULL;
    if (survey->must_list && listing == NULL)
        return false;
    g_autoptr(GPtrArray) statements = ddl_watch_catch_up(survey->watch, survey->show.db, error);
    if (statements == NULL)
        return false;
    survey->must_list = !inventory_follow(survey->inventory, statements);
    if (listing != NULL && listing_add_to(listing, survey->inventory))
        survey->must_list = true;
    return true;
}

static bool run_rounds(Survey *survey, GError **error) {
    g_autoptr(DbRows) listing = listing_read(survey->show.db, error);
    if (listing == NULL)
        return false;
    listing_add_to(listing, survey->inventory);
    survey->must_list = true;
    while (survey->must_list || has_stale(survey)) {
        if (!run_round(survey, error))
            return false;
    }
    return true;
}

static void warn_of_losses(const Inventory *inventory) {
    GPtrArray *objects = inventory_objects(inventory);
    for (guint i = 0; i < objects->len; i++) {
        const SchemaObject *object = objects->pdata[i];
        if (object->is_invalid)
            g_warning("the view %s is left out, because it is invalid on the source\n"
                      "hint: CHECK TABLE %s tells why. Once it is mended, CREATE OR REPLACE VIEW sends it.",
                      object->span, object->span);
        if (object->ddl != NULL && object->has_doubtful_members)
            g_warning(
                "an ENUM or SET of %s has a \"?\", which is also how the source prints an emoji there\n"
                "hint: Rows keep their members' numbers. If it should be an emoji, correct the member on the "
                "target, by way of an integer column.",
                object->span);
    }
}

static bool has_rows(const SchemaObject *object) {
    return object->type == OBJECT_SEQUENCE || object->type == OBJECT_TABLE;
}

static bool find_server_collation(ShowContext *show, GError **error) {
    g_autofree char *name = db_value(show->db, error, "SELECT @@collation_server");
    return name != NULL && collations_find(show->collations, name, &show->server_collation, error);
}

static Pb__Schema *survey_source(Db *db, DdlWatch *watch, const TableRules *rules, GError **error) {
    g_autoptr(Collations) collations = collations_read(db, error);
    g_autoptr(Inventory) inventory = inventory_new(db->is_mariadb, rules);
    Survey survey = {.show = {.db = db, .collations = collations}, .watch = watch, .inventory = inventory};
    if (collations == NULL || !find_server_collation(&survey.show, error) || !run_rounds(&survey, error))
        return NULL;
    g_autoptr(GHashTable) estimates = listing_read_estimates(db, error);
    if (estimates == NULL)
        return NULL;
    warn_of_losses(inventory);
    return inventory_schema(inventory, has_rows, estimates);
}

static Pb__Mark *locate_end(const char *uri, const char *spool_folder, GError **error) {
    Pb__Locate locate = PB__LOCATE__INIT;
    locate.source_uri = (char *)uri;
    uint64_t end_ts = 0;
    return source_locate(&locate, spool_folder, &end_ts, error);
}

Pb__Schema *binlog_survey(const Pb__Locate *request, const char *spool_folder, Pb__Mark **start,
                          GError **error) {
    const char *uri = request->source_uri;
    g_autoptr(TableRules) rules = table_rules_new(request->config, error);
    g_autoptr(DbAddress) address = rules == NULL ? NULL : server_address_parse(uri, error);
    g_autoptr(Pb__Mark) first = address == NULL ? NULL : locate_end(uri, spool_folder, error);
    g_autoptr(Db) db = first == NULL ? NULL : copy_session_open(address, first->server, LOCK_WAIT_S, error);
    g_autoptr(DdlWatch) watch = db == NULL ? NULL : ddl_watch_new(address, first, spool_folder, error);
    Pb__Schema *schema = watch == NULL ? NULL : survey_source(db, watch, rules, error);
    if (schema != NULL)
        *start = ddl_watch_mark(watch);
    return schema;
}

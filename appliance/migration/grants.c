#include "appliance/migration/grants.h"

#include "proto/span.h"

#define LINE_PATTERN "^(GRANT|REVOKE) (.+?) ON (\\*|`(?:[^`]|``)+`)\\.(\\*|`)"

enum {
    MYSQL_ANY_DEFINER_VERSION = 80200
};

typedef struct {
    char *database_pattern; /* As for LIKE; NULL for all databases. */
    char **privileges;
} Grant;

struct Grants {
    char *account;
    GPtrArray *list; /* Grant */
    char *hidden_database;
};

/* Other names for a privilege, and privileges that serve in its place. */
static const struct {
    const char *wanted;
    const char *held;
} stand_ins[] = {
    {"REPLICATION CLIENT", "BINLOG MONITOR"},
    {"REPLICATION CLIENT", "SUPER"},
    {"REPLICATION SLAVE", "REPLICATION REPLICA"},
    {"SET USER", "SUPER"},
    {"SET_USER_ID", "SUPER"},
    {"SET_ANY_DEFINER", "SUPER"},
    {"READ_ONLY ADMIN", "CONNECTION_ADMIN"},
    {"READ_ONLY ADMIN", "SUPER"},
};

static void grant_free(void *data) {
    Grant *grant = data;
    g_free(grant->database_pattern);
    g_strfreev(grant->privileges);
    g_free(grant);
}

Grants *grants_new(const char *account) {
    const char *at = strrchr(account, '@');
    g_autofree char *user = at == NULL ? g_strdup(account) : g_strndup(account, (gsize)(at - account));
    g_autofree char *quoted_user = quote_name(user);
    g_autofree char *quoted_host = quote_name(at == NULL ? "%" : at + 1);
    Grants *grants = g_new0(Grants, 1);
    grants->account = g_strconcat(quoted_user, "@", quoted_host, NULL);
    grants->list = g_ptr_array_new_with_free_func(grant_free);
    return grants;
}

void grants_free(Grants *grants) {
    g_free(grants->account);
    g_ptr_array_unref(grants->list);
    g_free(grants->hidden_database);
    g_free(grants);
}

static Grant *grant_new(const char *privileges, const char *scope) {
    Grant *grant = g_new0(Grant, 1);
    grant->privileges = g_strsplit(privileges, ",", -1);
    for (char **privilege = grant->privileges; *privilege != NULL; privilege++)
        g_strstrip(*privilege);
    if (scope[0] == '`')
        grant->database_pattern = g_strndup(scope + 1, strlen(scope) - 2);
    return grant;
}

static bool grant_lists(const Grant *grant, const char *privilege) {
    return g_strv_contains((const char *const *)grant->privileges, privilege);
}

static void note_revoke(Grants *grants, const Grant *revoked, const char *scope) {
    if (grants->hidden_database == NULL && revoked->database_pattern != NULL &&
        !database_is_internal(revoked->database_pattern) && grant_lists(revoked, "SELECT"))
        grants->hidden_database = g_strdup(scope);
}

void grants_add_line(Grants *grants, const char *line) {
    g_autoptr(GRegex) pattern = g_regex_new(LINE_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, line, 0, &match))
        return;
    g_autofree char *privileges = g_match_info_fetch(match, 2);
    g_autofree char *scope = g_match_info_fetch(match, 3);
    Grant *grant = grant_new(privileges, scope);
    if (g_str_has_prefix(line, "GRANT")) {
        g_ptr_array_add(grants->list, grant);
        return;
    }
    note_revoke(grants, grant, scope);
    grant_free(grant);
}

Grants *grants_read(Db *db, GError **error) {
    g_autofree char *account = db_value(db, error, "SELECT CURRENT_USER()");
    if (account == NULL || !db_runf(db, error, "SET sql_quote_show_create = 1"))
        return NULL;
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW GRANTS");
    if (rows == NULL)
        return NULL;
    Grants *grants = grants_new(account);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;)
        grants_add_line(grants, row[0]);
    return grants;
}

const char *grants_account(const Grants *grants) {
    return grants->account;
}

const char *grants_hidden_database(const Grants *grants) {
    return grants->hidden_database;
}

static bool is_like(const char *name, const char *pattern) {
    g_autoptr(GString) glob = g_string_new(NULL);
    for (const char *next = pattern; *next != '\0'; next++) {
        if (*next == '\\' && next[1] != '\0')
            g_string_append_c(glob, *++next);
        else if (*next == '%' || *next == '_')
            g_string_append_c(glob, *next == '%' ? '*' : '?');
        else
            g_string_append_c(glob, *next);
    }
    return g_pattern_match_simple(glob->str, name);
}

static bool grant_gives(const Grant *grant, const char *privilege) {
    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++) {
        if (g_str_equal(stand_ins[i].wanted, privilege) && grant_lists(grant, stand_ins[i].held))
            return true;
    }
    return grant_lists(grant, privilege) || grant_lists(grant, "ALL PRIVILEGES");
}

bool grants_have(const Grants *grants, const char *privilege, const char *database) {
    for (guint i = 0; i < grants->list->len; i++) {
        const Grant *grant = grants->list->pdata[i];
        bool applies = grant->database_pattern == NULL ||
                       (database != NULL && is_like(database, grant->database_pattern));
        if (applies && grant_gives(grant, privilege))
            return true;
    }
    return false;
}

char *grants_lacking(const Grants *grants, const char *privileges, const char *database) {
    g_auto(GStrv) wanted = g_strsplit(privileges, ", ", -1);
    GString *lacking = g_string_new(NULL);
    for (char **privilege = wanted; *privilege != NULL; privilege++) {
        if (!grants_have(grants, *privilege, database))
            g_string_append_printf(lacking, "%s%s", lacking->len == 0 ? "" : ", ", *privilege);
    }
    return g_string_free(lacking, false);
}

const char *grants_definer_privilege(const Db *db) {
    if (db->is_mariadb)
        return "SET USER";
    return db->version >= MYSQL_ANY_DEFINER_VERSION ? "SET_ANY_DEFINER" : "SET_USER_ID";
}

bool grants_require(const Grants *grants, const Db *db, const char *privileges, const char *purpose,
                    GError **error) {
    g_autofree char *lacking = grants_lacking(grants, privileges, NULL);
    if (lacking[0] != '\0')
        return fail(error,
                    "the user %s lacks %s on %s, which it needs %s\nhint: Run GRANT %s ON *.* TO %s there.",
                    db->address->user, lacking, db->address->label, purpose, lacking, grants->account);
    if (grants->hidden_database != NULL && strstr(privileges, "SELECT") != NULL)
        return fail(error, "the user %s may not read %s on %s\nhint: Run GRANT SELECT ON %s.* TO %s there.",
                    db->address->user, grants->hidden_database, db->address->label, grants->hidden_database,
                    grants->account);
    return true;
}

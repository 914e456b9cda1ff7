#include "appliance/migration/handover.h"

#include "appliance/migration/grants.h"
#include "sinks/mysql/ddl_session.h"

#define SET_LOCK_WAIT "SET lock_wait_timeout = 30"

enum {
    ERROR_NEEDS_PRIVILEGE = 1227,
    ERROR_NO_SUCH_USER = 1449,
};

Handover handover_start(Db *source, Db *target) {
    return (Handover){source, target, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
}

void handover_clear(Handover *handover) {
    g_clear_pointer(&handover->created, g_ptr_array_unref);
    g_clear_pointer(&handover->waiting_events, g_ptr_array_unref);
    g_clear_pointer(&handover->absent_definers, g_ptr_array_unref);
}

/* The server only remarks on it, and fails later each time that the object is to run. */
static bool note_absent_definer(Handover *handover, Db *runner, const HeldObject *object, GError **error) {
    g_autoptr(DbRows) rows = db_query(runner, error, "SHOW WARNINGS");
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (db_number(row[1]) == ERROR_NO_SUCH_USER &&
            !g_ptr_array_find_with_equal_func(handover->absent_definers, object->definer, g_str_equal, NULL))
            g_ptr_array_add(handover->absent_definers, object->definer);
    }
    return true;
}

static bool explain_refusal(const Handover *handover, Db *runner, const HeldObject *object, GError **error) {
    g_autoptr(Grants) grants =
        db_errno(runner) == ERROR_NEEDS_PRIVILEGE ? grants_read(handover->target, NULL) : NULL;
    if (grants == NULL)
        return false;
    g_autoptr(GError) cause = g_steal_pointer(error);
    return fail(error,
                "%.*s\nhint: See that its definer %s has an account there, and run GRANT %s ON *.* TO %s.",
                (int)strcspn(cause->message, "\n"), cause->message, object->definer,
                grants_definer_privilege(runner), grants_account(grants));
}

static bool create(Handover *handover, HeldObject *object, bool disables, GError **error) {
    g_autoptr(Pb__Ddl) ddl = held_back_definition(handover->source, object, disables, error);
    g_autoptr(Db) runner = ddl == NULL ? NULL : db_connect(handover->target->address, error);
    if (runner == NULL || !ddl_session_enter(runner, ddl, error) || !db_runf(runner, error, SET_LOCK_WAIT))
        return false;
    g_ptr_array_add(handover->created, object); /* First, since the answer may get lost. */
    if (!db_run(runner, slice_of_field(ddl->text), error))
        return explain_refusal(handover, runner, object, error);
    return note_absent_definer(handover, runner, object, error);
}

static bool drop(Db *target, const HeldObject *object, GError **error) {
    return db_runf(target, error, SET_LOCK_WAIT "; DROP %s IF EXISTS %s", object->keyword,
                   object->target_span);
}

/* A refusal thus comes before any event has run. */
static bool try_out_event(Handover *handover, HeldObject *event, GError **error) {
    if (!create(handover, event, true, error) || !drop(handover->target, event, error))
        return false;
    g_ptr_array_remove(handover->created, event);
    g_ptr_array_add(handover->waiting_events, event);
    return true;
}

static const HeldObject *find_namesake(const GPtrArray *objects, const HeldObject *wanted) {
    for (guint i = 0; i < objects->len; i++) {
        const HeldObject *object = objects->pdata[i];
        if (g_str_equal(object->span, wanted->target_span) && g_str_equal(object->keyword, wanted->keyword))
            return object;
    }
    return NULL;
}

/* The two flavors' catalogs may spell one body differently. */
static bool require_alike(const Handover *handover, const HeldObject *object, const HeldObject *namesake,
                          GError **error) {
    bool crosses_flavors = handover->source->is_mariadb != handover->target->is_mariadb;
    if (g_ascii_strcasecmp(object->firing, namesake->firing) == 0 &&
        (crosses_flavors || g_strcmp0(object->body_digest, namesake->body_digest) == 0))
        return true;
    return fail(error, "%s has another of that name\nhint: Run DROP %s %s there, and cut over again.",
                handover->target->address->label, object->keyword, object->target_span);
}

/* A new trigger fires last, so those that must fire after it are created again. */
static bool must_follow_new_trigger(const Handover *handover, const HeldObject *object) {
    if (handover->created->len == 0 || object->firing[0] == '\0')
        return false;
    const HeldObject *newest = handover->created->pdata[handover->created->len - 1];
    return g_str_equal(newest->firing, object->firing);
}

static bool create_if_lacking(Handover *handover, HeldObject *object, const GPtrArray *present,
                              GError **error) {
    const HeldObject *namesake = find_namesake(present, object);
    if (namesake == NULL)
        return object->is_enabled_event ? try_out_event(handover, object, error)
                                        : create(handover, object, false, error);
    if (!require_alike(handover, object, namesake, error))
        return false;
    return !must_follow_new_trigger(handover, object) ||
           (drop(handover->target, object, error) && create(handover, object, false, error));
}

bool handover_create(Handover *handover, const GPtrArray *objects, GError **error) {
    g_autoptr(GPtrArray) present = held_back_list(handover->target, NULL, error);
    if (present == NULL)
        return false;
    for (guint i = 0; i < objects->len; i++) {
        HeldObject *object = objects->pdata[i];
        if (!create_if_lacking(handover, object, present, error)) {
            g_autofree char *kind = g_ascii_strdown(object->keyword, -1);
            g_prefix_error(error, "could not create the %s %s: ", kind, object->span);
            return false;
        }
    }
    return true;
}

bool handover_start_events(Handover *handover, GError **error) {
    for (guint i = 0; i < handover->waiting_events->len; i++) {
        HeldObject *event = handover->waiting_events->pdata[i];
        if (!create(handover, event, false, error)) {
            g_prefix_error(error, "could not create the event %s: ", event->span);
            return false;
        }
    }
    return true;
}

bool handover_undo(Handover *handover, GError **error) {
    if (handover->created->len == 0)
        return true;
    g_autoptr(Db) target = db_connect(handover->target->address, error);
    if (target == NULL)
        return false;
    for (guint left = handover->created->len; left > 0; left--) {
        if (!drop(target, handover->created->pdata[left - 1], error))
            return false;
    }
    return true;
}

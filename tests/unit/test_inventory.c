#include "appliance/sources/mysql/copy/definition.h"
#include "tests/unit/unit.h"

enum {
    COLLATION_UTF8MB4 = 45,
    SERVER_VERSION = 80402,
};

static const TableRules *everything(void) {
    static TableRules *rules;
    if (rules == NULL)
        rules = table_rules_new(NULL, NULL);
    return rules;
}

static SchemaObject *define(Inventory *inventory, ObjectType type, const char *name, const char *text) {
    SchemaObject *object = inventory_add(inventory, type, "d", name);
    QueryEvent statement = {.text = slice_of_text(text), .client_collation = COLLATION_UTF8MB4};
    ck_assert(definition_set(object, &statement, false, SERVER_VERSION, NULL));
    object->is_stale = false;
    return object;
}

static Inventory *new_inventory(void) {
    Inventory *inventory = inventory_new(false, everything());
    define(inventory, OBJECT_VIEW, "a", "CREATE VIEW `d`.`a` AS select `z`.`x` AS `x` from `d`.`z`");
    define(inventory, OBJECT_VIEW, "z", "CREATE VIEW `d`.`z` AS select `f`() AS `x` from `d`.`parent`");
    define(inventory, OBJECT_FUNCTION, "f", "CREATE FUNCTION `f`() RETURNS int RETURN 1");
    define(inventory, OBJECT_TABLE, "child", "CREATE TABLE `child` (`x` int REFERENCES `parent` (`x`))");
    define(inventory, OBJECT_TABLE, "parent", "CREATE TABLE `parent` (`x` int)");
    define(inventory, OBJECT_DATABASE, "", "CREATE DATABASE `d`");
    return inventory;
}

static void assert_names(GPtrArray *objects, bool only_stale, const char *expected) {
    g_auto(Buffer) names = {0};
    for (guint i = 0; i < objects->len; i++) {
        const SchemaObject *object = objects->pdata[i];
        if (object->is_stale || !only_stale)
            buffer_printf(&names, "%s;", object->name);
    }
    ck_assert_str_eq(buffer_text(&names), expected);
}

static void assert_stale_after(Pb__Ddl__Kind kind, const char *table, const char *expected) {
    g_autoptr(Inventory) inventory = new_inventory();
    Pb__DdlName name = PB__DDL_NAME__INIT;
    name.database = "d";
    name.table = (char *)table;
    Pb__Ddl ddl = PB__DDL__INIT;
    ddl.kind = kind;
    ddl.names = (Pb__DdlName *[]){&name};
    ddl.n_names = kind != PB__DDL__KIND__UNKNOWN;
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    g_ptr_array_add(statements, &ddl);
    ck_assert(inventory_follow(inventory, statements) == (kind != PB__DDL__KIND__UNKNOWN));
    assert_names(inventory_objects(inventory), true, expected);
}

START_TEST(test_a_view_follows_what_it_reads) {
    g_autoptr(Inventory) inventory = new_inventory();
    g_autoptr(GPtrArray) order = inventory_in_order(inventory);
    assert_names(order, false, ";child;parent;f;z;a;");
}
END_TEST

START_TEST(test_ddl_makes_stale_only_what_it_may_change) {
    assert_stale_after(PB__DDL__KIND__ALTER_TABLE, "child", "child;");
    assert_stale_after(PB__DDL__KIND__ALTER_TABLE, "parent", "a;z;child;parent;");
    assert_stale_after(PB__DDL__KIND__CREATE_TABLE, "new", "new;");
    assert_stale_after(PB__DDL__KIND__ROUTINE, "F", "a;z;f;F;");
    assert_stale_after(PB__DDL__KIND__TRIGGER, "child", "");
    assert_stale_after(PB__DDL__KIND__ALTER_DATABASE, "", ";");
    assert_stale_after(PB__DDL__KIND__DROP_DATABASE, "", "a;z;f;child;parent;;");
    assert_stale_after(PB__DDL__KIND__UNKNOWN, "", "a;z;f;child;parent;;");
}
END_TEST

START_TEST(test_known_and_internal_objects_are_not_added) {
    g_autoptr(Inventory) inventory = new_inventory();
    ck_assert_ptr_null(inventory_add(inventory, OBJECT_TABLE, "d", "a"));
    ck_assert_ptr_null(inventory_add(inventory, OBJECT_TABLE, "mysql", "user"));
    ck_assert_ptr_nonnull(inventory_add(inventory, OBJECT_TABLE, "d", "A"));
}
END_TEST

START_TEST(test_a_question_mark_counts_only_in_members) {
    g_autoptr(Inventory) inventory = inventory_new(false, everything());
    ck_assert(define(inventory, OBJECT_TABLE, "a", "CREATE TABLE a (e enum('x','?'))")->has_doubtful_members);
    ck_assert(!define(inventory, OBJECT_TABLE, "b", "CREATE TABLE b (e set('x') COMMENT '?')")
                   ->has_doubtful_members);
}
END_TEST

UNIT_SUITE(inventory, test_a_view_follows_what_it_reads, test_ddl_makes_stale_only_what_it_may_change,
           test_known_and_internal_objects_are_not_added, test_a_question_mark_counts_only_in_members)

#include "appliance/collector/census.h"
#include "tests/unit/unit.h"

static Pb__DdlName name_of(const char *database, const char *table, Pb__DdlName__Role role) {
    Pb__DdlName name = PB__DDL_NAME__INIT;
    name.database = (char *)database;
    name.table = (char *)table;
    name.role = role;
    return name;
}

static void pass(Census *census, Pb__Ddl__Kind kind, uint64_t ts, Pb__DdlName first, Pb__DdlName *second) {
    Pb__Ddl ddl = PB__DDL__INIT;
    ddl.kind = kind;
    ddl.names = (Pb__DdlName *[]){&first, second};
    ddl.n_names = second == NULL ? 1 : 2;
    census_pass(census, &ddl, ts);
}

START_TEST(test_tables_count_until_a_ddl_takes_them_away) {
    Census *census = census_new();
    const char *spans[] = {"`d`.`a`", "`d`.`b`", "`d`.`c`", "`d`.`c`", "`dd`.`a`"};
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++)
        census_add(census, spans[i], 10);
    pass(census, PB__DDL__KIND__ALTER_TABLE, 20, name_of("d", "a", PB__DDL_NAME__ROLE__SUBJECT), NULL);
    ck_assert_uint_eq(census_count(census), 4);
    pass(census, PB__DDL__KIND__DROP_TABLE, 21, name_of("d", "a", PB__DDL_NAME__ROLE__SUBJECT), NULL);
    ck_assert_uint_eq(census_count(census), 3);
    Pb__DdlName new_name = name_of("d", "c", PB__DDL_NAME__ROLE__NEW);
    pass(census, PB__DDL__KIND__RENAME_TABLE, 22, name_of("d", "b", PB__DDL_NAME__ROLE__SUBJECT), &new_name);
    ck_assert_uint_eq(census_count(census), 2);
    pass(census, PB__DDL__KIND__DROP_DATABASE, 23, name_of("d", "", PB__DDL_NAME__ROLE__SUBJECT), NULL);
    ck_assert_uint_eq(census_count(census), 1);
    census_free(census);
}
END_TEST

START_TEST(test_a_table_with_rows_after_its_drop_has_been_made_again) {
    Census *census = census_new();
    census_add(census, "`d`.`a`", 30);
    census_add(census, "`d`.`a`", 0);
    pass(census, PB__DDL__KIND__DROP_TABLE, 20, name_of("d", "a", PB__DDL_NAME__ROLE__SUBJECT), NULL);
    ck_assert_uint_eq(census_count(census), 1);
    census_free(census);
}
END_TEST

UNIT_SUITE(census, test_tables_count_until_a_ddl_takes_them_away,
           test_a_table_with_rows_after_its_drop_has_been_made_again)

#include "appliance/sources/source.h"
#include "appliance/sources/tikv_address.h"
#include "proto/place.h"
#include "proto/tso.h"
#include "tests/unit/unit.h"

START_TEST(test_a_cluster_has_several_addresses_and_its_parameters) {
    g_autoptr(TikvAddress) address =
        tikv_address_parse("tidb://PD1,pd2:99,[::1]:7/?ssl-ca=%2Fca.pem&resolve-locks=true&gc-ttl=2m", NULL);
    ck_assert_str_eq(address->label, "pd1:2379,pd2:99,[::1]:7");
    ck_assert_str_eq(address->ssl_ca, "/ca.pem");
    ck_assert(address->resolves_locks);
    ck_assert_int_eq(address->gc_ttl_s, 120);
}
END_TEST

START_TEST(test_a_bad_uri_is_refused_without_being_quoted) {
    static const char *const uris[] = {
        "tidb://",          "tidb://root:secret@pd/", "tidb://pd,",          "tidb://pd:x",
        "tidb://pd/db",     "tidb://pd?ssl-cert=a",   "tidb://pd?gc-ttl=1s", "tidb://pd?password=secret",
        "tidb://pd?ssl-ca", "tidb://pd?ssl-ca=",      "tidb://pd:0",         "tidb://pd?resolve-locks=1",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(uris); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_msg(!source_validate(uris[i], "", &error), "%s", uris[i]);
        ck_assert_ptr_nonnull(strstr(error->message, "\nhint: "));
        ck_assert_ptr_null(strstr(error->message, "secret"));
    }
    ck_assert(!source_validate("tidb://pd", "binlog.000001:4", NULL));
}
END_TEST

START_TEST(test_a_place_is_the_tso_that_would_start_there) {
    g_autoptr(Pb__Mark) mark = tso_mark(7, UINT64_C(449530430827331587));
    g_autofree char *place = place_of_mark(mark);
    ck_assert_str_eq(place, "449530430827331587");
    ck_assert(source_validate("tidb://pd", place, NULL));
    ck_assert_int_eq(mark->as_of_us, (INT64_C(449530430827331587) >> 18) * 1000);
}
END_TEST

UNIT_SUITE(tikv_address, test_a_cluster_has_several_addresses_and_its_parameters,
           test_a_bad_uri_is_refused_without_being_quoted, test_a_place_is_the_tso_that_would_start_there)

#include "appliance/changefeed/uri_mask.h"
#include "appliance/coordinator/api_guard.h"
#include "tests/unit/unit.h"

START_TEST(test_only_loopback_names_pass_without_a_token) {
    static const char *const own[] = {"localhost", "LOCALHOST:8300", "127.0.0.2:1", "[::1]:8300"};
    static const char *const foreign[] = {"", "localhost.example.org", "127.0.0.1.example.org",
                                          "localhost\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        ck_assert(api_guard_site(own[i], NULL, false, false, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++) {
        ck_assert(!api_guard_site(foreign[i], NULL, false, false, NULL));
        ck_assert(api_guard_site(foreign[i], NULL, true, true, NULL));
    }
}
END_TEST

START_TEST(test_the_origin_must_be_the_server_itself) {
    ck_assert(api_guard_site("cdc:8300", "https://cdc:8300", true, true, NULL));
    ck_assert(!api_guard_site("cdc:8300", "http://cdc:8300", true, true, NULL));
    ck_assert(!api_guard_site("cdc:8300", "https://cdc:8301", true, true, NULL));
    ck_assert(!api_guard_site("localhost", "null", false, false, NULL));
    ck_assert(!api_guard_site(NULL, "http://", false, false, NULL));
}
END_TEST

START_TEST(test_the_whole_token_is_needed) {
    ck_assert(api_guard_token(NULL, "", NULL));
    ck_assert(api_guard_token("bearer secret", "secret", NULL));
    static const char *const wrong[] = {NULL, "", "Bearer ", "Bearer secre", "Bearer secrets", "secret"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        ck_assert(!api_guard_token(wrong[i], "secret", NULL));
}
END_TEST

static bool takes_body(const char *text) {
    json_t *body = api_guard_read_body(slice_of_text(text), NULL);
    bool is_taken = body != NULL;
    json_decref(body);
    return is_taken;
}

static bool takes_depth(size_t depth) {
    g_autofree char *opening = g_strnfill(depth - 1, '[');
    g_autofree char *closing = g_strnfill(depth - 1, ']');
    g_autofree char *text = g_strconcat("{\"a\":", opening, closing, "}", NULL);
    return takes_body(text);
}

START_TEST(test_nesting_has_a_limit_outside_strings) {
    ck_assert(takes_depth(API_BODY_DEPTH_MAX));
    ck_assert(!takes_depth(API_BODY_DEPTH_MAX + 1));
    ck_assert(takes_body("{\"a\":\"\\\"[[[[[[[[[[[[[[[[[[[[\"}"));
    ck_assert(!takes_body("{\"a\":1,\"a\":2}"));
    ck_assert(!takes_body("{\"a\":\"\\"));
}
END_TEST

START_TEST(test_a_password_is_masked_whatever_it_holds) {
    static const char *const cases[][2] = {
        {"mysql://u:p%40ss@h:1/?a=b", "mysql://u:xxxxx@h:1/?a=b"},
        {"mysql://u:p@s/s:@h/", "mysql://u:xxxxx@h/"},
        {"mysql://u:p?ss@h/", "mysql://u:xxxxx@h/"},
        {"mysql://u@h:1/?password-file=/a@b", "mysql://u@h:1/?password-file=/a@b"},
        {"blackhole://", "blackhole://"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *masked = uri_mask(cases[i][0]);
        ck_assert_str_eq(masked, cases[i][1]);
    }
}
END_TEST

START_TEST(test_a_mask_stands_only_for_the_same_account) {
    const char *earlier = "mysql://u:pw@h:1/";
    g_autofree char *same = uri_unmask("uri", "mysql+ssl://u:xxxxx@h:1/?a=b", earlier, NULL);
    g_autofree char *renewed = uri_unmask("uri", "mysql://u:new@h:1/", earlier, NULL);
    ck_assert_str_eq(same, "mysql+ssl://u:pw@h:1/?a=b");
    ck_assert_str_eq(renewed, "mysql://u:new@h:1/");
    ck_assert_ptr_null(uri_unmask("uri", "mysql://u:xxxxx@h:2/", earlier, NULL));
    ck_assert_ptr_null(uri_unmask("uri", "mysql://v:xxxxx@h:1/", earlier, NULL));
    ck_assert_ptr_null(uri_unmask("uri", "mysql://u:xxxxx@h:1/", "", NULL));
    ck_assert_ptr_null(uri_unmask("uri", "stdout:?protocol=://u:xxxxx@h:1", earlier, NULL));
    ck_assert_ptr_null(uri_unmask("uri", "blackhole://u:xxxxx@h:1/", earlier, NULL));
}
END_TEST

START_TEST(test_a_secret_is_found_however_it_is_spelled) {
    ck_assert(api_guard_secrets("mysql://u:password-file@h/?ssl-ca=/password-env", NULL));
    ck_assert(api_guard_secrets("blackhole://", NULL));
    ck_assert(!api_guard_secrets("mysql://u@h/?password-file=/a", NULL));
    ck_assert(!api_guard_secrets("mysql://u@h?ssl-mode=required&password%2Denv=A", NULL));
    ck_assert(!api_guard_secrets("mysql+ssl://u:p%ff@[::1]:1/?ssl-cert=/a", NULL));
    ck_assert(!api_guard_secrets("mysql://u@h/?ssl-key=/a b", NULL));
    ck_assert(!api_guard_sink("kafka://h/t?sasl-mechanism=GssApi", NULL));
    ck_assert(!api_guard_sink("FILE:///var/lib/x", NULL));
    ck_assert(!api_guard_sink("s3://bucket/?access-key=&secret-access-key=b", NULL));
    ck_assert(!api_guard_sink("kafka://h/t?claim-check-storage-uri=file%3A%2F%2F%2Fx", NULL));
    ck_assert(!api_guard_storage("/var/lib/x", NULL));
    ck_assert(api_guard_sink("s3://bucket/?access-key=a&secret-access-key=b", NULL));
}
END_TEST

UNIT_SUITE(api_guard, test_a_secret_is_found_however_it_is_spelled,
           test_only_loopback_names_pass_without_a_token, test_the_origin_must_be_the_server_itself,
           test_the_whole_token_is_needed, test_nesting_has_a_limit_outside_strings,
           test_a_password_is_masked_whatever_it_holds, test_a_mask_stands_only_for_the_same_account)

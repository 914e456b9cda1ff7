#include "appliance/changefeed/uri_mask.h"
#include "appliance/config/secrets.h"
#include "tests/unit/unit.h"

START_TEST(test_secrets_among_the_parameters_are_masked_and_come_back) {
    static const char *const cases[][2] = {
        {"kafka://a:1,b:2/t?sasl-user=me@corp&sasl-password=p@ss",
         "kafka://a:1,b:2/t?sasl-user=me@corp&sasl-password=xxxxx"},
        {"kafka://a/t?sasl%2Dpassword=p&x", "kafka://a/t?sasl%2Dpassword=xxxxx&x"},
        {"s3://b/p?access-key=a&secret_access_key=b&Session-Token=c&region=r",
         "s3://b/p?access-key=xxxxx&secret_access_key=xxxxx&Session-Token=xxxxx&region=r"},
        {"kafka://a:1/t?schema-registry=http://u:p@r:8081",
         "kafka://a:1/t?schema-registry=http://u:xxxxx@r:8081"},
        {"kafka://a/t?claim-check-storage-uri=s3%3A//b%3Fsecret-access-key%3Ds%26region%3Dr",
         "kafka://a/t?claim-check-storage-uri=s3://b%3Fsecret-access-key%3Dxxxxx%26region%3Dr"},
        {"kafka://a/t?schema-registry=u%3Ap%zz", "kafka://a/t?schema-registry=xxxxx"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *masked = uri_mask(cases[i][0]);
        ck_assert_str_eq(masked, cases[i][1]);
        g_autofree char *again = uri_unmask("uri", masked, cases[i][0], NULL);
        ck_assert_str_eq(again, cases[i][0]);
    }
}
END_TEST

START_TEST(test_a_masked_parameter_stays_with_its_server) {
    static const char *const cases[][2] = {
        {"kafka://b/t?sasl-password=xxxxx", "kafka://a/t?sasl-password=p"},
        {"kafka://a/t?sasl-password=xxxxx", "kafka://a/t"},
        {"s3://b?endpoint=http://y&secret-access-key=xxxxx", "s3://b?endpoint=http://x&secret-access-key=s"},
        {"kafka://a/t?schema-registry=http://u:xxxxx@y", "kafka://a/t?schema-registry=http://u:p@x"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ck_assert_ptr_null(uri_unmask("uri", cases[i][0], cases[i][1], NULL));
}
END_TEST

START_TEST(test_the_secrets_of_a_configuration_are_masked_and_come_back) {
    const char *text = "[sink.kafka-config]\nsasl-password = 'hidden'\nsasl-oauth-scopes = ['a', 'b']\n"
                       "dial-timeout = '3s'\nrequired-acks = -1\n"
                       "large-message-handle.claim-check-storage-uri = 's3://b?secret-access-key=hidden'";
    g_autoptr(Pb__Config) config = config_read_text("feed", slice_of_text(text), CONFIG_TOML, NULL, NULL);
    json_auto_t *shown = config_to_json(config);
    g_autofree char *shown_text = json_dumps(shown, 0);
    ck_assert_ptr_null(strstr(shown_text, "hidden"));

    Pb__Changefeed earlier = PB__CHANGEFEED__INIT;
    earlier.config = config;
    earlier.sink_uri = "kafka://a/t";
    g_autoptr(Pb__Config) again = config_from_json(shown, NULL, NULL);
    ck_assert(!config_unmask(again, "kafka://b/t", &earlier, NULL));
    ck_assert(config_unmask(again, "kafka://a/other", &earlier, NULL));
    g_autofree char *uri = config_sink_uri(again, "kafka://a/t", NULL);
    ck_assert_str_eq(
        uri, "kafka://a/t?dial-timeout=3000ms&claim-check-storage-uri=s3%3A//b%3Fsecret-access-key%3Dhidden"
             "&required-acks=-1&sasl-oauth-scopes=a%20b&sasl-password=hidden");
}
END_TEST

UNIT_SUITE(secrets, test_secrets_among_the_parameters_are_masked_and_come_back,
           test_a_masked_parameter_stays_with_its_server,
           test_the_secrets_of_a_configuration_are_masked_and_come_back)

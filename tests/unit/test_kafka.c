#include "appliance/config/config.h"
#include "sinks/kafka/options.h"
#include "sinks/kafka/topic_name.h"
#include "sinks/sink.h"
#include "tests/unit/unit.h"

#define URI "kafka://a:1,[::1]:2/t?protocol=canal-json"
#define KERBEROS URI "&sasl-mechanism=gssapi&sasl-gssapi-keytab-path="

static void assert_refused(const char *uri, const char *config_text, const char *words) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Pb__Config) config =
        config_read_text("feed", slice_of_text(config_text), CONFIG_TOML, NULL, &error);
    Pb__Changefeed definition = PB__CHANGEFEED__INIT;
    definition.sink_uri = (char *)uri;
    definition.config = config;
    ck_assert_msg(config == NULL || sink_open(&definition, "/nowhere", &error) == NULL, "%s is taken", uri);
    assert_contains(error->message, words);
    assert_contains(error->message, "\nhint: ");
    ck_assert_ptr_null(strstr(error->message, "hidden"));
}

START_TEST(test_a_wrong_uri_is_refused_without_its_secrets) {
    static const char *const cases[][2] = {
        {"kafka:t?sasl-password=hidden", "names no broker"},
        {"kafka://u:hidden@a/t", "an account before its brokers"},
        {"kafka://a,/t", "brokers of --sink-uri cannot be read"},
        {"kafka://a:1?protocol=canal-json", "names no topic"},
        {"kafka://a/{table}?protocol=canal-json", "no name that Kafka takes"},
        {"kafka://a/t", "names no protocol"},
        {URI "&sasl-password=hidden#1", "Write it as %23"},
        {URI "&required-acks=0", "only on acknowledgement"},
        {URI "&write-timeout=10", "a time with its unit"},
        {URI "&transaction-atomicity=table", "Give one of none"},
        {URI "&partitions=3", "unknown parameter"},
        {URI "&ca=/ca.pem&enable-tls=false", "enable-tls=false"},
        {URI "&cert=/cert.pem", "only one of cert and key"},
        {URI "&sasl-user=u&sasl-password=hidden", "no sasl-mechanism"},
        {URI "&sasl-mechanism=plain&sasl-password=hidden", "no account"},
        {URI "&sasl-mechanism=oauthbearer&sasl-oauth-client-secret=hidden", "no usable client"},
        {KERBEROS "/k&sasl-gssapi-user=a%20b", "a sign that is not taken"},
        {KERBEROS "/$k&sasl-gssapi-user=u", "a sign that is not taken"},
        {KERBEROS "/k&sasl-gssapi-auth-type=user&sasl-gssapi-password=hidden", "only with a keytab"},
        {URI "&large-message-handle-option=handle-key-only", "enable-tidb-extension=true"},
        {URI "&large-message-handle-option=claim-check&enable-tidb-extension=true",
         "claim-check-storage-uri"},
        {"kafka://a/t?protocol=debezium&large-message-handle-compression=lz4", "has no large-message-handle"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], "", cases[i][1]);
}
END_TEST

START_TEST(test_a_wrong_dispatcher_is_refused) {
    static const char *const cases[][2] = {
        {"topic = 'a b'", "a sign that Kafka does not take"},
        {"topic = '{tabel}'", "unknown placeholder"},
        {"partition = 'tabel'", "Did you mean \"table\"?"},
        {"partition = 'ts'\ndispatcher = 'ts'", "under its other name"},
        {"partition = 'columns'", "but no columns"},
        {"columns = ['a']", "partition = \"columns\""},
        {"index-name = 'a'", "partition = \"index-value\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("[[sink.dispatchers]]\nmatcher = ['*.*']\n", cases[i][0], NULL);
        assert_refused(URI, text, cases[i][1]);
    }
}
END_TEST

START_TEST(test_parameters_become_the_clients_properties) {
    const char *uri =
        KERBEROS "/etc/feed.keytab&sasl-gssapi-user=feed/host&sasl-gssapi-realm=R.ORG&enable-tls=true"
                 "&compression=ZSTD&max-message-bytes=5000&max-retry=0";
    static const char *const wanted[][2] = {
        {"bootstrap.servers", "a:1,[::1]:2"},
        {"security.protocol", "sasl_ssl"},
        {"sasl.mechanisms", "GSSAPI"},
        {"sasl.kerberos.principal", "feed/host@R.ORG"},
        {"enable.idempotence", "true"},
        {"compression.codec", "zstd"},
        {"batch.size", "5000"},
        {"retries", "1"},
        {"client.id", "ringfeed_shop"},
    };
    g_autoptr(Parameters) parameters = parameters_parse(strchr(uri, '?') + 1, NULL);
    g_autoptr(KafkaOptions) options = kafka_options_read(uri, "shop", parameters, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        ck_assert_str_eq(g_hash_table_lookup(options->properties, wanted[i][0]), wanted[i][1]);
}
END_TEST

START_TEST(test_any_table_has_a_valid_topic) {
    g_autofree char *odd = topic_expression_fill("x.{schema}-{table}", "{table}", "表 a/\xff");
    ck_assert_str_eq(odd, "x._table_-__a__");
    g_autofree char *dots = topic_expression_fill("{table}", "d", "..");
    ck_assert_str_eq(dots, "__");
    g_autofree char *long_name = g_strnfill(200, 'a');
    g_autofree char *cut = topic_expression_fill("{schema}{table}", long_name, long_name);
    ck_assert_uint_eq(strlen(cut), 249);
}
END_TEST

UNIT_SUITE(kafka, test_a_wrong_uri_is_refused_without_its_secrets, test_a_wrong_dispatcher_is_refused,
           test_parameters_become_the_clients_properties, test_any_table_has_a_valid_topic)

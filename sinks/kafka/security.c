#include "sinks/kafka/security.h"

typedef enum {
    SASL_PLAIN,
    SASL_SCRAM_SHA_256,
    SASL_SCRAM_SHA_512,
    SASL_GSSAPI,
    SASL_OAUTHBEARER,
    SASL_NONE,
} Mechanism;

static const char *const mechanisms[] = {"PLAIN",  "SCRAM-SHA-256", "SCRAM-SHA-512",
                                         "GSSAPI", "OAUTHBEARER",   NULL};

/* A configuration may still hold those of a mechanism that is not the chosen one. */
static const char *const sasl_parameters[] = {"sasl-gssapi-auth-type",
                                              "sasl-gssapi-keytab-path",
                                              "sasl-gssapi-kerberos-config-path",
                                              "sasl-gssapi-service-name",
                                              "sasl-gssapi-user",
                                              "sasl-gssapi-password",
                                              "sasl-gssapi-realm",
                                              "sasl-gssapi-disable-pafxfast",
                                              "sasl-oauth-client-id",
                                              "sasl-oauth-client-secret",
                                              "sasl-oauth-token-url",
                                              "sasl-oauth-grant-type",
                                              "sasl-oauth-audience",
                                              "sasl-oauth-scopes",
                                              "sasl-user",
                                              "sasl-password"};

static bool read_tls(KafkaOptions *options, bool *has_tls, Parameters *parameters, GError **error) {
    const char *authority = parameters_text(parameters, "ca");
    const char *certificate = parameters_text(parameters, "cert");
    const char *key = parameters_text(parameters, "key");
    bool is_implied = *has_tls || authority != NULL || certificate != NULL;
    bool skips_verification = false;
    *has_tls = is_implied;
    if (!parameters_flag(parameters, "enable-tls", has_tls, error) ||
        !parameters_flag(parameters, "insecure-skip-verify", &skips_verification, error))
        return false;
    if (is_implied && !*has_tls)
        return fail(error,
                    "--sink-uri has enable-tls=false beside kafka+ssl:// or a certificate\nhint: Keep one.");
    if ((certificate == NULL) != (key == NULL))
        return fail(error, "--sink-uri has only one of cert and key\nhint: Give both, or neither.");
    kafka_options_set(options, "ssl.ca.location", authority);
    kafka_options_set(options, "ssl.certificate.location", certificate);
    kafka_options_set(options, "ssl.key.location", key);
    kafka_options_set(options, "enable.ssl.certificate.verification", skips_verification ? "false" : "true");
    kafka_options_set(options, "ssl.endpoint.identification.algorithm",
                      skips_verification ? "none" : "https");
    return true;
}

static bool read_password(KafkaOptions *options, Parameters *parameters, GError **error) {
    const char *user = parameters_text(parameters, "sasl-user");
    const char *password = parameters_text(parameters, "sasl-password");
    kafka_options_set(options, "sasl.username", user);
    kafka_options_set(options, "sasl.password", password);
    return (user != NULL && password != NULL) ||
           fail(error,
                "--sink-uri has a sasl-mechanism, but no account\nhint: Give sasl-user and sasl-password.");
}

/* librdkafka pastes the principal and the keytab's path into a shell command. */
static bool is_plain_word(const char *text) {
    return text != NULL && g_regex_match_simple("^[A-Za-z0-9_./][A-Za-z0-9_./@-]*\\z", text, G_REGEX_RAW, 0);
}

static bool check_kerberos_setup(Parameters *parameters, GError **error) {
    const char *kind = parameters_text(parameters, "sasl-gssapi-auth-type");
    if (kind != NULL && g_ascii_strcasecmp(kind, "keytab") != 0)
        return fail(error,
                    "--sink-uri has sasl-gssapi-auth-type=%s, and ringfeed logs in only with a keytab\n"
                    "hint: Make one with ktutil, and give sasl-gssapi-auth-type=keytab.",
                    kind);
    const char *wanted = parameters_text(parameters, "sasl-gssapi-kerberos-config-path");
    const char *used = g_getenv("KRB5_CONFIG") != NULL ? g_getenv("KRB5_CONFIG") : "/etc/krb5.conf";
    return wanted == NULL || g_str_equal(wanted, used) ||
           fail(error,
                "--sink-uri has sasl-gssapi-kerberos-config-path=%s, but the whole process reads %s\n"
                "hint: Start ringfeed with KRB5_CONFIG set to that path.",
                wanted, used);
}

static bool read_kerberos(KafkaOptions *options, Parameters *parameters, GError **error) {
    if (!check_kerberos_setup(parameters, error))
        return false;
    const char *keytab = parameters_text(parameters, "sasl-gssapi-keytab-path");
    const char *user = parameters_text(parameters, "sasl-gssapi-user");
    const char *realm = parameters_text(parameters, "sasl-gssapi-realm");
    g_autofree char *principal = user == NULL ? NULL : g_strjoin("@", user, realm, NULL);
    if (!is_plain_word(keytab) || !is_plain_word(principal))
        return fail(
            error, "sasl-gssapi-keytab-path or sasl-gssapi-user is missing, or has a sign that is not taken\n"
                   "hint: Give both, with only letters, digits and _ . / @ - in them and in the realm.");
    kafka_options_set(options, "sasl.kerberos.keytab", keytab);
    kafka_options_set(options, "sasl.kerberos.principal", principal);
    kafka_options_set(options, "sasl.kerberos.service.name",
                      parameters_text(parameters, "sasl-gssapi-service-name"));
    return true;
}

static bool read_credentials(KafkaOptions *options, Mechanism mechanism, Parameters *parameters,
                             GError **error) {
    switch (mechanism) {
    case SASL_NONE:
        return parameters_text(parameters, "sasl-user") == NULL ||
               fail(error, "--sink-uri has sasl-user, but no sasl-mechanism\nhint: Add one, such as "
                           "sasl-mechanism=SCRAM-SHA-256.");
    case SASL_GSSAPI:
        return read_kerberos(options, parameters, error);
    case SASL_OAUTHBEARER:
        options->oauth = oauth_read(parameters, error);
        return options->oauth != NULL;
    default:
        return read_password(options, parameters, error);
    }
}

bool kafka_security_read(KafkaOptions *options, bool wants_tls, Parameters *parameters, GError **error) {
    unsigned mechanism = SASL_NONE;
    if (!read_tls(options, &wants_tls, parameters, error) ||
        !parameters_choice(parameters, "sasl-mechanism", mechanisms, &mechanism, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(sasl_parameters); i++)
        parameters_ignore(parameters, sasl_parameters[i]);
    g_autofree char *protocol =
        g_strconcat(mechanism == SASL_NONE ? "" : "sasl_", wants_tls ? "ssl" : "plaintext", NULL);
    kafka_options_set(options, "security.protocol", protocol);
    kafka_options_set(options, "sasl.mechanisms", mechanisms[mechanism]);
    return read_credentials(options, mechanism, parameters, error);
}

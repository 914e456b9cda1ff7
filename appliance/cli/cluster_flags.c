#include "appliance/cli/cluster_flags.h"

#include "appliance/cli/cluster_files.h"
#include "appliance/cli/options.h"
#include "appliance/etcd/url.h"

#include <arpa/inet.h>
#include <netdb.h>

#define DEFAULT_CLUSTER_ID "default"

enum {
    LEASE_MS_DEFAULT = 10000,
    LEASE_MS_MIN = 2000, /* etcd grants no less by default. */
    LEASE_MS_MAX = 3600000,
};

static struct {
    char *urls;
    char *authority;
    char *certificate;
    char *key;
    char *name;
    char *secret_file;
    char *lease;
    char *peer_address;
    char *advertised_host;
} flags;

static const GOptionEntry entries[] = {
    OPTION_TEXT("etcd", flags.urls, "Join the cluster in this etcd; URLs with commas between", "URLS"),
    OPTION_TEXT("etcd-ca", flags.authority, "The PEM certificate that etcd's comes from (the system's)",
                "FILE"),
    OPTION_TEXT("etcd-cert", flags.certificate, "The PEM certificate to show to etcd", "FILE"),
    OPTION_TEXT("etcd-key", flags.key, "That certificate's private key", "FILE"),
    OPTION_TEXT("cluster-id", flags.name, "Which of the clusters in that etcd (" DEFAULT_CLUSTER_ID ")",
                "NAME"),
    OPTION_TEXT("cluster-key-file", flags.secret_file, "The secret that all appliances of the cluster share",
                "FILE"),
    OPTION_TEXT("lease", flags.lease, "How long a silent appliance keeps its changefeeds (10s)", "TIME"),
    OPTION_TEXT("peer-addr", flags.peer_address, "Where it listens for the others (--addr's host, any port)",
                "HOST:PORT"),
    OPTION_TEXT("advertise-host", flags.advertised_host, "By which the others reach it (--addr's host)",
                "HOST"),
    {0},
};

const GOptionEntry *cluster_flags_entries(void) {
    return entries;
}

static bool require_no_flags(GError **error) {
    for (const GOptionEntry *entry = entries; entry->long_name != NULL; entry++) {
        if (*(char **)entry->arg_data != NULL)
            return fail(error,
                        "--%s is for a cluster, and --etcd is missing\nhint: Add --etcd, or leave it out.",
                        entry->long_name);
    }
    return true;
}

static bool is_loopback_address(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
           IN_LOOPBACKNET;
}

static bool is_wildcard_address(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ((const struct sockaddr_in *)address)->sin_addr.s_addr == htonl(INADDR_ANY);
}

/* False also if it has no address. */
static bool has_only(const char *host, int lookup, bool (*is_such)(const struct sockaddr *)) {
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = lookup}, &found) !=
        0)
        return false;
    const struct addrinfo *other = found;
    while (other != NULL && is_such(other->ai_addr))
        other = other->ai_next;
    bool has_no_other = other == NULL;
    freeaddrinfo(found);
    return has_no_other;
}

static bool is_loopback(const char *host) {
    return has_only(host, 0, is_loopback_address);
}

static bool is_wildcard(const char *host) {
    return has_only(host, AI_NUMERICHOST, is_wildcard_address);
}

/* NULL unless it is HOST:PORT and no more. */
static char *host_of(const char *address) {
    g_autofree char *uri = g_strconcat("http://", address, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    if (strpbrk(address, "/?#@") != NULL ||
        !g_uri_split(uri, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, NULL, NULL, NULL, NULL) || port < 0 ||
        host == NULL || host[0] == '\0')
        return NULL;
    return g_steal_pointer(&host);
}

/* What decides whether the cluster needs TLS and a key file. */
typedef struct {
    bool uses_tls;
    char *outside; /* Names the first flag that leads off this machine; NULL if none does. */
} Reach;

static void note_host(Reach *reach, const char *flag, const char *host) {
    if (reach->outside == NULL && !is_loopback(host))
        reach->outside = g_strdup_printf("the host \"%s\" of %s", host, flag);
}

static bool read_urls(Pb__ClusterSettings *cluster, Reach *reach, GError **error) {
    /* A password with a comma would else be quoted in part. */
    cluster->etcd_urls = g_strsplit(flags.urls, ",", strchr(flags.urls, '@') == NULL ? -1 : 1);
    cluster->n_etcd_urls = g_strv_length(cluster->etcd_urls);
    for (size_t i = 0; i < cluster->n_etcd_urls; i++) {
        g_auto(EtcdUrl) url = {0};
        if (!etcd_url_parse(g_strstrip(cluster->etcd_urls[i]), &url, error))
            return false;
        if (i > 0 && url.uses_tls != reach->uses_tls)
            return fail(error, "--etcd has both http:// and https:// URLs\nhint: Use https:// for all.");
        reach->uses_tls = url.uses_tls;
        note_host(reach, "--etcd", url.host);
    }
    return cluster->n_etcd_urls > 0 ||
           fail(error, "--etcd is empty\nhint: Give etcd's URLs, such as http://127.0.0.1:2379.");
}

static bool read_name(Pb__ClusterSettings *cluster, GError **error) {
    cluster->name = flags.name == NULL ? DEFAULT_CLUSTER_ID : flags.name;
    return g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9_-]{0,127}\\z", cluster->name, G_REGEX_RAW, 0) ||
           fail(error,
                "--cluster-id cannot be \"%s\"\nhint: Give up to 128 letters, digits, - and _, such as "
                "orders-eu.",
                cluster->name);
}

static bool read_lease(Pb__ClusterSettings *cluster, GError **error) {
    uint64_t lease_ms = LEASE_MS_DEFAULT;
    if (!options_duration_ms("--lease", flags.lease, LEASE_MS_MIN, &lease_ms, NULL) ||
        lease_ms > LEASE_MS_MAX || lease_ms % 1000 != 0)
        return fail(error, "--lease cannot be \"%s\"\nhint: Give whole seconds from 2s to 1h, such as 10s.",
                    flags.lease);
    cluster->lease_s = (uint32_t)(lease_ms / 1000);
    return true;
}

static bool read_advertised_host(Pb__ClusterSettings *cluster, GError **error) {
    const char *given = flags.advertised_host;
    bool has_brackets = given[0] == '[' && g_str_has_suffix(given, "]");
    char *host = cluster->peer_host =
        has_brackets ? g_strndup(given + 1, strlen(given) - 2) : g_strdup(given);
    struct in6_addr address;
    if ((g_regex_match_simple("^\\w[\\w.-]{0,252}\\z", host, G_REGEX_RAW, 0) ||
         inet_pton(AF_INET6, host, &address) == 1) &&
        !is_wildcard(host))
        return true;
    return fail(
        error,
        "--advertise-host cannot be \"%s\"\nhint: Give this machine's name or address, without a port.",
        given);
}

static bool read_addresses(const char *api_address, Pb__ClusterSettings *cluster, Reach *reach,
                           GError **error) {
    g_autofree char *api_host = host_of(api_address);
    if (api_host == NULL)
        return fail(error, "--addr \"%s\" is not HOST:PORT\nhint: Write it as " DEFAULT_ADDRESS ".",
                    api_address);
    cluster->peer_listen_address =
        flags.peer_address != NULL
            ? flags.peer_address
            : g_strdup_printf(strchr(api_host, ':') == NULL ? "%s:0" : "[%s]:0", api_host);
    g_autofree char *listen_host = host_of(cluster->peer_listen_address);
    if (listen_host == NULL)
        return fail(error, "--peer-addr \"%s\" is not HOST:PORT\nhint: Write it as 10.0.0.1:8301.",
                    flags.peer_address);
    note_host(reach, "--addr", api_host);
    note_host(reach, "--peer-addr", listen_host);
    if (flags.advertised_host != NULL)
        return read_advertised_host(cluster, error);
    /* An API that is only for this machine is no address for the others. */
    const char *host = is_wildcard(listen_host) && !is_loopback(api_host) ? api_host : listen_host;
    cluster->peer_host = g_strdup(host);
    return !is_wildcard(host) || fail(error,
                                      "%s is a wildcard, which the other appliances cannot dial\nhint: Add "
                                      "--advertise-host with this "
                                      "machine's name or address.",
                                      flags.peer_address == NULL ? "--addr" : "--peer-addr");
}

static bool check_guards(const Reach *reach, GError **error) {
    if (!reach->uses_tls && (flags.authority != NULL || flags.certificate != NULL || flags.key != NULL))
        return fail(error, "--etcd-ca, --etcd-cert and --etcd-key are for TLS, and --etcd has http://\nhint: "
                           "Write its URLs with https://.");
    if (reach->outside == NULL || (reach->uses_tls && flags.secret_file != NULL))
        return true;
    return fail(error,
                "%s is not a loopback address, so the cluster needs https:// in --etcd and a "
                "--cluster-key-file\nhint: %s",
                reach->outside,
                reach->uses_tls ? "Make one with `openssl rand -hex 32`, and give every appliance a copy."
                                : "Give etcd a certificate, and this appliance --etcd-ca, --etcd-cert and "
                                  "--etcd-key. Make the key file with `openssl rand -hex 32`.");
}

static void warn_of_gaps(const Pb__Settings *settings, const Reach *reach) {
    if (!reach->uses_tls)
        g_warning("--etcd has http://, so any user of this machine can read and change the cluster's keys");
    if (flags.secret_file == NULL)
        g_warning(
            "without --cluster-key-file the cluster's secret is kept in etcd, so whoever can read etcd can "
            "read the passwords in changefeeds and pass for an appliance");
    g_autofree char *path = g_build_filename(settings->data_dir, "changefeeds", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (folder != NULL && g_dir_read_name(folder) != NULL)
        g_warning("the changefeeds in %s do not run with --etcd\nhint: Create them again in the cluster.",
                  path);
}

bool cluster_flags_read(Pb__Settings *settings, GError **error) {
    static Pb__ClusterSettings cluster = PB__CLUSTER_SETTINGS__INIT;
    if (flags.urls == NULL)
        return require_no_flags(error);
    Reach reach = {0};
    bool is_sound =
        read_urls(&cluster, &reach, error) && read_name(&cluster, error) && read_lease(&cluster, error) &&
        read_addresses(settings->address, &cluster, &reach, error) && check_guards(&reach, error) &&
        cluster_files_read_tls(flags.authority, flags.certificate, flags.key, &cluster, error) &&
        cluster_files_read_secret(flags.secret_file, &cluster, error);
    if (is_sound) {
        warn_of_gaps(settings, &reach);
        settings->cluster = &cluster;
    }
    g_free(reach.outside);
    return is_sound;
}

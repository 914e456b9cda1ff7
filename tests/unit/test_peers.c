/* Two appliances in one process, on loopback. The test takes their loops' turns. */
#include "appliance/peers/peers.h"
#include "appliance/peers/tls.h"
#include "appliance/supervisor/peer_port.h"
#include "tests/unit/unit.h"

#include <openssl/ssl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    Peers *peers;
    bool is_frozen;
    PeerLink *link;
    bool closes_at_a_message;
    uint32_t messages;
    Buffer bodies;
    char *why;
} End;

typedef struct {
    Segment segment;
    Pb__ClusterSettings cluster;
    End coordinator;
    End broker;
} Appliance;

static Appliance north;
static Appliance south;

static void on_open(void *owner, PeerLink *link) {
    ((End *)owner)->link = link;
}

static void on_message(void *owner, PeerLink *link, const Pb__Control *control, Slice body) {
    End *end = owner;
    ck_assert_uint_eq(control->feed, end->messages % LEDGER_FEEDS_MAX);
    end->messages++;
    if (end->closes_at_a_message)
        peer_link_close(link);
    buffer_add_slice(&end->bodies, body);
}

static void on_closed(void *owner, PeerLink *link, const char *why) {
    (void)link;
    End *end = owner;
    end->link = NULL;
    g_free(end->why);
    end->why = g_strdup(why);
}

static void give_key(Appliance *appliance, uint8_t first_byte) {
    appliance->segment.ledger->cluster.link_key[0] = first_byte;
    ledger_set(&appliance->segment.ledger->cluster.has_link_key, true);
}

static void start_role(End *end, Role role, int settings_fd) {
    Process *process = process_attach(role, settings_fd, NULL);
    end->peers = peers_new(process, role, &(PeerHandlers){on_open, on_message, on_closed}, end);
}

static void start(Appliance *appliance, char *id) {
    signal(SIGPIPE, SIG_IGN);
    *appliance = (Appliance){.cluster = PB__CLUSTER_SETTINGS__INIT};
    appliance->cluster.appliance_id = id;
    appliance->cluster.peer_listen_address = "127.0.0.1:0";
    appliance->cluster.peer_host = "127.0.0.1";
    ck_assert(peer_port_open(&appliance->cluster, NULL));
    ck_assert(segment_create_sized(&appliance->segment, RING_BYTES_MIN, false, NULL));
    int32_t wake_fds[ROLE_COUNT];
    for (Role role = 0; role < ROLE_COUNT; role++)
        wake_fds[role] = eventfd(0, EFD_NONBLOCK);
    Pb__Settings settings = PB__SETTINGS__INIT;
    settings.cluster = &appliance->cluster;
    settings.segment_fd = appliance->segment.fd;
    settings.wake_fds = wake_fds;
    settings.n_wake_fds = ROLE_COUNT;
    g_auto(Buffer) packed = {0};
    message_pack(&settings, &packed);
    int settings_fd = memfd_create("settings", 0);
    ck_assert_int_eq(write(settings_fd, packed.data, packed.size), (ssize_t)packed.size);
    start_role(&appliance->coordinator, ROLE_COORDINATOR, settings_fd);
    start_role(&appliance->broker, ROLE_BROKER, settings_fd);
    signal(SIGTERM, SIG_DFL);
    give_key(appliance, 1);
}

static void start_both(void) {
    start(&north, "north");
    start(&south, "south");
}

static void take_turns(void) {
    End *ends[] = {&north.coordinator, &north.broker, &south.coordinator, &south.broker};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        if (!ends[i]->is_frozen)
            peers_on_turn(ends[i]->peers);
    }
    g_usleep(500);
}

#define TURN_UNTIL(condition)                                                                                \
    while (!(condition))                                                                                     \
    take_turns()

static PeerLink *dial_south(End *end) {
    return peers_dial(end->peers, south.cluster.peer_address);
}

static void send_numbered(PeerLink *link, uint32_t number, Slice body) {
    Pb__Control control = PB__CONTROL__INIT;
    control.feed = number % LEDGER_FEEDS_MAX;
    peer_link_send(link, &control, body);
}

START_TEST(messages_of_any_size_come_whole_and_in_order_without_the_coordinator) {
    start_both();
    PeerLink *link = dial_south(&north.broker);
    send_numbered(link, 0, slice_of(NULL, 0));
    ck_assert_str_eq(peer_link_appliance(link), "");
    TURN_UNTIL(north.broker.link != NULL && south.broker.messages == 1);
    ck_assert_str_eq(peer_link_appliance(link), "south");
    ck_assert_str_eq(peer_link_appliance(south.broker.link), "north");
    south.coordinator.is_frozen = true;
    g_auto(Buffer) sent = {0};
    for (uint32_t number = 1; number < 1000; number++) {
        size_t start = sent.size;
        for (uint32_t i = 0; i < (number == 500 ? 5000000 : number); i++)
            buffer_add(&sent, &i, sizeof i);
        send_numbered(link, number, slice_of(sent.data + start, sent.size - start));
    }
    ck_assert_uint_gt(peer_link_backlog_bytes(link), 0);
    TURN_UNTIL(south.broker.messages == 1000);
    ck_assert(slice_equal(buffer_slice(&south.broker.bodies), buffer_slice(&sent)));
    ck_assert_ptr_null(south.coordinator.link);
}
END_TEST

START_TEST(a_link_waits_for_a_late_key_and_for_a_name) {
    start_both();
    ledger_set(&south.segment.ledger->cluster.has_link_key, false);
    g_autofree char *address = g_strconcat("localhost", strchr(south.cluster.peer_address, ':'), NULL);
    peers_dial(north.coordinator.peers, address);
    for (int i = 0; i < 20; i++)
        take_turns();
    ck_assert_ptr_null(north.coordinator.link);
    give_key(&south, 1);
    TURN_UNTIL(north.coordinator.link != NULL && south.coordinator.link != NULL);
    ck_assert_ptr_null(north.coordinator.why);
}
END_TEST

START_TEST(another_key_is_refused_with_the_remedy) {
    start_both();
    give_key(&south, 2);
    send_numbered(dial_south(&north.broker), 0, slice_of_text("rows"));
    TURN_UNTIL(north.broker.why != NULL);
    assert_contains(north.broker.why, "--cluster-key-file");
    ck_assert(south.broker.link == NULL && south.broker.why == NULL && south.broker.messages == 0);
    give_key(&north, 2);
    dial_south(&north.broker);
    TURN_UNTIL(south.broker.link != NULL);
}
END_TEST

static X509 *self_signed_certificate(EVP_PKEY *key) {
    X509 *certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    ck_assert(X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256()));
    return certificate;
}

/* The second time, as if OpenSSL's configuration had made it trust that certificate. */
START_TEST(a_certificate_does_not_stand_in_for_the_key) {
    static ClusterLedger cluster;
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = self_signed_certificate(key);
    SSL_CTX *ours = tls_context_new(&cluster, NULL);
    SSL_CTX *theirs = SSL_CTX_new(TLS_server_method());
    ck_assert(SSL_CTX_use_certificate(theirs, certificate) && SSL_CTX_use_PrivateKey(theirs, key));
    static const char *const causes[] = {"certificate verify failed", "did not prove"};
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        int pair[2];
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
        SSL *dialler = tls_new(ours, pair[0], true);
        SSL *server = tls_new(theirs, pair[1], false);
        g_autoptr(GError) error = NULL;
        while (tls_shake_hands(dialler, &error) == TLS_WANTS_READ)
            SSL_do_handshake(server);
        ck_assert_ptr_nonnull(error);
        assert_contains(error->message, causes[i]);
        tls_free(dialler);
        tls_free(server);
        X509_STORE_add_cert(SSL_CTX_get_cert_store(ours), certificate);
    }
    SSL_CTX_free(ours);
    SSL_CTX_free(theirs);
    X509_free(certificate);
    EVP_PKEY_free(key);
}
END_TEST

START_TEST(a_dial_that_cannot_work_is_reported) {
    start_both();
    peers_dial(north.broker.peers, "no address");
    TURN_UNTIL(north.broker.why != NULL);
    assert_contains(north.broker.why, "not HOST:PORT");
    shutdown(south.cluster.peer_listen_fd, SHUT_RDWR);
    dial_south(&north.coordinator);
    TURN_UNTIL(north.coordinator.why != NULL);
    assert_contains(north.coordinator.why, "Connection refused");
}
END_TEST

START_TEST(a_handler_may_close_its_link_and_hears_no_more_of_it) {
    start_both();
    south.broker.closes_at_a_message = true;
    PeerLink *link = dial_south(&north.broker);
    send_numbered(link, 0, slice_of_text("first"));
    send_numbered(link, 1, slice_of_text("second"));
    TURN_UNTIL(north.broker.why != NULL);
    ck_assert_str_eq(buffer_text(&south.broker.bodies), "first");
    ck_assert_ptr_null(south.broker.why);
}
END_TEST

START_TEST(a_message_for_no_changefeed_ends_the_link) {
    start_both();
    Pb__Control control = PB__CONTROL__INIT;
    control.feed = LEDGER_FEEDS_MAX;
    peer_link_send(dial_south(&north.broker), &control, slice_of(NULL, 0));
    TURN_UNTIL(south.broker.why != NULL);
    assert_contains(south.broker.why, "damaged message");
    ck_assert_uint_eq(south.broker.messages, 0);
}
END_TEST

START_TEST(a_frozen_end_is_given_up_and_an_idle_one_is_not) {
    start_both();
    dial_south(&north.coordinator);
    TURN_UNTIL(north.coordinator.link != NULL);
    dial_south(&north.broker);
    TURN_UNTIL(north.broker.link != NULL && south.broker.link != NULL);
    south.broker.is_frozen = true;
    TURN_UNTIL(north.broker.why != NULL);
    assert_contains(north.broker.why, "silent");
    ck_assert(north.coordinator.why == NULL && south.coordinator.why == NULL);
    south.broker.is_frozen = false;
    TURN_UNTIL(south.broker.why != NULL);
    ck_assert_ptr_null(strstr(south.broker.why, "silent"));
}
END_TEST

UNIT_SUITE(peers, messages_of_any_size_come_whole_and_in_order_without_the_coordinator,
           a_link_waits_for_a_late_key_and_for_a_name, another_key_is_refused_with_the_remedy,
           a_certificate_does_not_stand_in_for_the_key, a_dial_that_cannot_work_is_reported,
           a_handler_may_close_its_link_and_hears_no_more_of_it, a_message_for_no_changefeed_ends_the_link,
           a_frozen_end_is_given_up_and_an_idle_one_is_not)

#include "shm/port.h"
#include "shm/segment.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    AREA_BYTES = 64 << 10
}; /* Between memctl and the store. */

static Segment segment;

static Port attach(Role self, Role peer) {
    Link link;
    unsigned side = 0;
    Port port;
    ck_assert(segment_link(&segment, self, peer, &link, &side));
    port_init(&port, link, side);
    return port;
}

static void connect_pair(Port *sender, Port *receiver) {
    ck_assert(segment_create(&segment, false, NULL));
    *sender = attach(ROLE_MEMCTL, ROLE_STORE);
    *receiver = attach(ROLE_STORE, ROLE_MEMCTL);
    ck_assert(port_poll(sender));
    ck_assert(port_poll(receiver));
}

static void send_text(Port *port, const char *text) {
    port_send(port, slice_of_text(text), slice_of(NULL, 0));
}

static void expect_text(Port *port, const char *text) {
    Slice message;
    ck_assert_int_eq(port_receive(port, &message), PORT_MESSAGE);
    ck_assert(slice_equal(message, slice_of_text(text)));
    port_release(port);
}

static size_t size_of_message(uint32_t number) {
    return 1 + (size_t)number * 7919 % (number % 16 == 0 ? 5 * AREA_BYTES : 3000);
}

static void send_numbered(Port *port, uint32_t number) {
    g_autofree char *body = g_strnfill(size_of_message(number), (char)number);
    port_send(port, slice_of(&number, sizeof number), slice_of(body, size_of_message(number)));
}

/* Returns how many have come now. */
static uint32_t receive_numbered(Port *port, uint32_t count) {
    for (Slice message; port_receive(port, &message) == PORT_MESSAGE; count++) {
        g_autofree char *body = g_strnfill(size_of_message(count), (char)count);
        uint32_t number = 0;
        ck_assert(wire_copy(&message, &number, sizeof number) && number == count &&
                  slice_equal(message, slice_of(body, size_of_message(count))));
        port_release(port);
    }
    return count;
}

START_TEST(test_messages_of_any_size_arrive_whole_and_in_order) {
    Port sender;
    Port receiver;
    connect_pair(&sender, &receiver);
    for (uint32_t number = 0; number < 1500; number++)
        send_numbered(&sender, number);
    ck_assert_uint_gt(sender.backlog_bytes, 0);
    ck_assert(!port_can_send_backlog(&sender));
    uint32_t count = receive_numbered(&receiver, 0);
    ck_assert(receiver.wake_peer);
    while (sender.backlog_bytes > 0) {
        ck_assert(port_can_send_backlog(&sender));
        port_poll(&sender);
        count = receive_numbered(&receiver, count);
    }
    ck_assert_uint_eq(count, 1500);
    port_clear(&receiver);
}
END_TEST

START_TEST(test_a_successor_waits_for_the_survivor_to_empty_the_link) {
    Port survivor;
    Port dead;
    connect_pair(&survivor, &dead);
    send_text(&survivor, "old");
    segment_break_links(&segment, ROLE_STORE);
    Port successor = attach(ROLE_STORE, ROLE_MEMCTL);
    ck_assert(!port_poll(&successor));
    send_text(&successor, "too early");
    ck_assert(port_poll(&survivor));
    ck_assert(port_poll(&successor));
    send_text(&survivor, "new");
    expect_text(&successor, "new");
    ck_assert(!port_has_work(&survivor));
}
END_TEST

START_TEST(test_the_supervisor_empties_a_link_whose_ends_both_died) {
    Port first;
    Port second;
    connect_pair(&first, &second);
    send_text(&first, "old");
    segment_break_links(&segment, ROLE_STORE);
    segment_break_links(&segment, ROLE_MEMCTL);
    first = attach(ROLE_MEMCTL, ROLE_STORE);
    second = attach(ROLE_STORE, ROLE_MEMCTL);
    ck_assert(port_poll(&second));
    ck_assert(!port_has_work(&second));
    ck_assert(port_poll(&first));
    send_text(&first, "new");
    expect_text(&second, "new");
}
END_TEST

G_NORETURN static void send_for_ever(void) {
    Port port = attach(ROLE_MEMCTL, ROLE_STORE);
    while (!port_poll(&port))
        g_thread_yield();
    for (uint32_t number = 0;; port_poll(&port)) {
        if (port.backlog_bytes == 0)
            send_numbered(&port, number++);
        else
            g_thread_yield();
    }
}

START_TEST(test_a_killed_producer_never_leaves_a_torn_message) {
    Port unused;
    Port receiver;
    connect_pair(&unused, &receiver);
    for (uint32_t round = 1; round <= 10; round++) {
        pid_t producer = fork();
        if (producer == 0)
            send_for_ever();
        uint32_t count = 0;
        while ((count = receive_numbered(&receiver, count)) < round * 7)
            g_thread_yield();
        kill(producer, SIGKILL);
        waitpid(producer, NULL, 0);
        receive_numbered(&receiver, count);
        segment_break_links(&segment, ROLE_MEMCTL);
        ck_assert(port_poll(&receiver));
    }
}
END_TEST

START_TEST(test_a_descriptor_that_points_outside_is_refused) {
    Port sender;
    Port receiver;
    connect_pair(&sender, &receiver);
    channel_publish(&sender.link.from[sender.side], AREA_BYTES + 1, AREA_BYTES + 1);
    Slice message;
    ck_assert_int_eq(port_receive(&receiver, &message), PORT_DAMAGED);
}
END_TEST

UNIT_SUITE(port, test_messages_of_any_size_arrive_whole_and_in_order,
           test_a_successor_waits_for_the_survivor_to_empty_the_link,
           test_the_supervisor_empties_a_link_whose_ends_both_died,
           test_a_killed_producer_never_leaves_a_torn_message,
           test_a_descriptor_that_points_outside_is_refused)

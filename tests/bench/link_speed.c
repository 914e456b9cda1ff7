/* link-speed SECONDS: how much one link carries between two processes that both poll it, with the receiver
 * copying out what it gets. Prints "PAGES MESSAGE-BYTES MESSAGES-A-SECOND" for each case, and "huge none" if
 * no hugepages are free. */
#include "shm/port.h"
#include "shm/segment.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LARGEST_MESSAGE = 256 << 10,
    POLLS_PER_CLOCK_READ = 256,
};

static const size_t message_sizes[] = {64, 4096, LARGEST_MESSAGE};
static uint8_t payload[LARGEST_MESSAGE];

static Port attach(const Segment *segment, Role self, Role peer) {
    Link link;
    unsigned side = 0;
    Port port;
    if (!segment_link(segment, self, peer, &link, &side))
        g_error("the %s has no link to the %s", role_name(self), role_name(peer));
    port_init(&port, link, side);
    port_poll(&port);
    return port;
}

G_NORETURN static void send_for_ever(const Segment *segment, size_t size) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    memset(payload, 1, size);
    Port port = attach(segment, ROLE_BROKER, ROLE_COLLECTOR);
    while (true) {
        if (port.backlog_bytes == 0)
            port_send(&port, slice_of(payload, size), slice_of(NULL, 0));
        else
            port_poll(&port);
    }
}

static double receive_for(const Segment *segment, double seconds) {
    Port port = attach(segment, ROLE_COLLECTOR, ROLE_BROKER);
    g_auto(Buffer) copy = {0};
    g_autoptr(GTimer) timer = g_timer_new();
    uint64_t count = 0;
    while (g_timer_elapsed(timer, NULL) < seconds) {
        for (unsigned i = 0; i < POLLS_PER_CLOCK_READ; i++) {
            Slice message;
            if (port_receive(&port, &message) != PORT_MESSAGE)
                continue;
            copy.size = 0;
            buffer_add_slice(&copy, message);
            port_release(&port);
            count++;
        }
    }
    port_clear(&port);
    return (double)count / g_timer_elapsed(timer, NULL);
}

static double messages_per_second(const Segment *segment, size_t size, double seconds) {
    pid_t sender = fork();
    if (sender < 0)
        g_error("could not start the sender");
    if (sender == 0)
        send_for_ever(segment, size);
    double rate = receive_for(segment, seconds);
    kill(sender, SIGKILL);
    waitpid(sender, NULL, 0);
    return rate;
}

static void measure(bool wants_huge_pages, double seconds) {
    for (size_t i = 0; i < G_N_ELEMENTS(message_sizes); i++) {
        Segment segment;
        g_autoptr(GError) error = NULL;
        if (!segment_create(&segment, wants_huge_pages, &error))
            g_error("%s", error->message);
        if (segment.huge_pages != wants_huge_pages) {
            segment_close(&segment);
            puts("huge none");
            return;
        }
        double rate = messages_per_second(&segment, message_sizes[i], seconds);
        printf("%s %zu %.0f\n", wants_huge_pages ? "huge" : "normal", message_sizes[i], rate);
        segment_close(&segment);
    }
}

int main(int argc, char **argv) {
    double seconds = argc == 2 ? g_ascii_strtod(argv[1], NULL) : 0;
    if (!(seconds > 0)) {
        fputs("usage: link-speed SECONDS\n", stderr);
        return EXIT_FAILURE;
    }
    measure(false, seconds);
    measure(true, seconds);
    return EXIT_SUCCESS;
}

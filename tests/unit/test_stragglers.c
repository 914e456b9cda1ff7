#include "appliance/collector/spread/stragglers.h"
#include "tests/unit/unit.h"

/* Only their addresses count. */
static const char ends[2];
#define FIRST ((const PeerLink *)&ends[0])
#define SECOND ((const PeerLink *)&ends[1])

static Stragglers *stragglers;

static void add_both(void) {
    stragglers = stragglers_new();
    stragglers_add(stragglers, 7, FIRST, 1000);
    stragglers_add(stragglers, 7, SECOND, 1000);
}

START_TEST(test_a_place_is_free_once_all_have_hung_up) {
    add_both();
    ck_assert(stragglers_are_gone(stragglers, 8, 1000));
    stragglers_on_link_end(stragglers, FIRST, true);
    ck_assert(!stragglers_are_gone(stragglers, 7, 1000));
    stragglers_on_link_end(stragglers, SECOND, true);
    ck_assert(stragglers_are_gone(stragglers, 7, 1000));
}
END_TEST

START_TEST(test_one_whose_link_broke_is_waited_out) {
    add_both();
    stragglers_on_link_end(stragglers, FIRST, true);
    stragglers_on_link_end(stragglers, SECOND, false);
    stragglers_on_link_end(stragglers, SECOND, true); /* Another link, at the same address. */
    ck_assert(!stragglers_are_gone(stragglers, 7, 1000 + STRAGGLER_WAIT_MS - 1));
    ck_assert(stragglers_are_gone(stragglers, 7, 1000 + STRAGGLER_WAIT_MS));
}
END_TEST

UNIT_SUITE(stragglers, test_a_place_is_free_once_all_have_hung_up, test_one_whose_link_broke_is_waited_out)

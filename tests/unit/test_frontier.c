#include "appliance/sources/tikv/feed/frontier.h"
#include "appliance/sources/tikv/pd/route.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

enum {
    KEYS = 200,
    SEEDS = 30,
    STEPS = 2000,
};

static unsigned number_of(GBytes *key) {
    return key_slice(key).data[0];
}

static FrontierPart *part_holding(const Frontier *frontier, unsigned key) {
    FrontierPart *part = frontier_first(frontier);
    while (number_of(part->end) <= key)
        part = part->next;
    return part;
}

static void set_keys(uint64_t *model, const FrontierPart *part, uint64_t ts) {
    for (unsigned key = number_of(part->start); key < number_of(part->end); key++)
        model[key] = ts;
}

/* The model has a ts for each key. */
static void change_at_random(Frontier *frontier, uint64_t *model, GRand *chance, uint64_t now) {
    uint8_t key = (uint8_t)g_rand_int_range(chance, 0, KEYS);
    FrontierPart *part = part_holding(frontier, key);
    int choice = g_rand_int_range(chance, 0, 20);
    if (choice < 2 && key > number_of(part->start)) {
        frontier_split(frontier, part, slice_of(&key, 1));
    } else if (choice == 2 && part->next != NULL) {
        uint64_t lower = MIN(model[key], model[number_of(part->end)]);
        frontier_merge(frontier, part);
        set_keys(model, part, lower);
    } else {
        uint64_t ts = now - (uint64_t)g_rand_int_range(chance, 0, 100);
        ck_assert(frontier_advance(frontier, part, ts) == (ts > model[key]));
        set_keys(model, part, MAX(ts, model[key]));
    }
}

static bool agrees(const Frontier *frontier, const uint64_t *model) {
    uint64_t least = UINT64_MAX;
    unsigned key = 0;
    const FrontierPart *previous = NULL;
    for (const FrontierPart *part = frontier_first(frontier); part != NULL; part = part->next) {
        if (number_of(part->start) != key || part->previous != previous)
            return false;
        for (; key < number_of(part->end); key++) {
            if (model[key] != frontier_part_ts(frontier, part))
                return false;
            least = MIN(least, model[key]);
        }
        previous = part;
    }
    return key == KEYS && frontier_ts(frontier) == least;
}

START_TEST(test_frontier_is_the_least_ts_of_any_key) {
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        const uint8_t bounds[] = {0, KEYS};
        g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
        g_autoptr(Frontier) frontier = frontier_new(slice_of(bounds, 1), slice_of(bounds + 1, 1), 1000);
        uint64_t model[KEYS] = {0};
        set_keys(model, frontier_first(frontier), 1000);
        for (unsigned step = 0; step < STEPS; step++) {
            uint64_t before = frontier_ts(frontier);
            change_at_random(frontier, model, chance, 1000 + step);
            if (!agrees(frontier, model) || frontier_ts(frontier) < before)
                ck_abort_msg("seed %u, step %u", seed, step);
        }
        ck_assert_uint_gt(frontier_ts(frontier), 1000);
    }
}
END_TEST

START_TEST(test_half_of_a_split_region_holds_the_frontier) {
    g_autoptr(Frontier) frontier = frontier_new(slice_of_text("a"), slice_of_text("z"), 10);
    FrontierPart *left = frontier_first(frontier);
    frontier_advance(frontier, left, 20);
    FrontierPart *right = frontier_split(frontier, left, slice_of_text("m"));
    frontier_advance(frontier, left, 50);
    ck_assert_uint_eq(frontier_ts(frontier), 20);
    frontier_advance(frontier, right, 30);
    frontier_merge(frontier, left);
    ck_assert_uint_eq(frontier_part_ts(frontier, left), 30);
    ck_assert(slice_equal(key_slice(left->end), slice_of_text("z")));
}
END_TEST

START_TEST(test_known_boundaries) {
    static const char *const pairs[][2] = {
        {"", ""},
        {"010203", "0102030000000000fa"},
        {"0102030405060708", "0102030405060708ff0000000000000000f7"},
        {"7480000000000021a85f72", "7480000000000021ffa85f720000000000fa"},
    };
    g_auto(Buffer) raw = {0};
    g_auto(Buffer) encoded = {0};
    g_auto(Buffer) out = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        Slice key = bytes_of_hex(&raw, pairs[i][0]);
        ck_assert(slice_equal(boundary_encode(key, &out), bytes_of_hex(&encoded, pairs[i][1])));
        ck_assert(boundary_decode(buffer_slice(&encoded), &out));
        ck_assert(slice_equal(buffer_slice(&out), key));
    }
    ck_assert(boundary_decode(bytes_of_hex(&encoded, "0102030000000000fa77"), &out));
    ck_assert(slice_equal(buffer_slice(&out), bytes_of_hex(&raw, "01020300")));
    ck_assert(!boundary_decode(bytes_of_hex(&encoded, "0102030405060708ff"), &out));
    ck_assert(!boundary_decode(bytes_of_hex(&encoded, "0102030000000000f6"), &out));
}
END_TEST

static void put(RouteCache *cache, uint64_t id, const char *start, const char *end) {
    route_cache_put(cache, &(KnownRegion){{.region_id = id}, slice_of_text(start), slice_of_text(end)});
}

static uint64_t region_of(RouteCache *cache, const char *key) {
    const KnownRegion *region = route_cache_find(cache, slice_of_text(key));
    return region == NULL ? 0 : region->route.region_id;
}

START_TEST(test_a_region_evicts_those_that_it_overlaps) {
    g_autoptr(RouteCache) cache = route_cache_new();
    ck_assert_uint_eq(region_of(cache, "a"), 0);
    put(cache, 1, "", "d");
    put(cache, 2, "d", "h");
    put(cache, 3, "h", "m");
    put(cache, 4, "m", "");
    ck_assert_uint_eq(region_of(cache, "d"), 2);
    put(cache, 5, "f", "m");
    ck_assert_uint_eq(region_of(cache, "c"), 1);
    ck_assert_uint_eq(region_of(cache, "e"), 0);
    ck_assert_uint_eq(region_of(cache, "h"), 5);
    ck_assert_uint_eq(region_of(cache, "zz"), 4);
    route_cache_forget(cache, slice_of_text("x"));
    ck_assert_uint_eq(region_of(cache, "m"), 0);
}
END_TEST

UNIT_SUITE(frontier, test_frontier_is_the_least_ts_of_any_key, test_half_of_a_split_region_holds_the_frontier,
           test_known_boundaries, test_a_region_evicts_those_that_it_overlaps)

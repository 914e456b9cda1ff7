#include "appliance/coordinator/cluster/membership/lease_policy.h"
#include "appliance/coordinator/cluster/membership/view.h"
#include "appliance/etcd/url.h"
#include "tests/unit/unit.h"

static Keyring keyring_of(const char *secret, const char *identity) {
    return keyring_derive(slice_of_text(secret), "default", identity);
}

static bool opens(Keyring keyring, const char *key, Slice sealed) {
    g_auto(Buffer) plain = {0};
    bool has_opened = keyring_unseal(&keyring, key, sealed, &plain);
    ck_assert_str_eq(buffer_text(&plain), has_opened ? "password" : "");
    return has_opened;
}

START_TEST(test_a_sealed_value_opens_only_whole_and_with_its_secret_and_key) {
    Keyring keyring = keyring_of("secret", "one");
    g_auto(Buffer) sealed = {0};
    keyring_seal(&keyring, "key", slice_of_text("password"), &sealed);
    ck_assert_ptr_null(memmem(sealed.data, sealed.size, "password", strlen("password")));
    ck_assert(opens(keyring, "key", buffer_slice(&sealed)));
    ck_assert(opens(keyring_of("secret", "two"), "key", buffer_slice(&sealed)));
    ck_assert(!opens(keyring_of("other", "one"), "key", buffer_slice(&sealed)));
    ck_assert(!opens(keyring, "other", buffer_slice(&sealed)));
    for (size_t i = 0; i < sealed.size; i++) {
        ck_assert(!opens(keyring, "key", slice_of(sealed.data, i)));
        sealed.data[i] ^= 1;
        ck_assert(!opens(keyring, "key", buffer_slice(&sealed)));
        sealed.data[i] ^= 1;
    }
}
END_TEST

START_TEST(test_each_seal_has_a_nonce_of_its_own) {
    Keyring keyring = keyring_of("secret", "one");
    g_auto(Buffer) first = {0};
    g_auto(Buffer) second = {0};
    keyring_seal(&keyring, "key", slice_of_text(""), &first);
    keyring_seal(&keyring, "key", slice_of_text(""), &second);
    ck_assert(!slice_equal(buffer_slice(&first), buffer_slice(&second)));
    second.size = 0;
    ck_assert(keyring_unseal(&keyring, "key", buffer_slice(&first), &second));
    ck_assert_uint_eq(second.size, 0);
}
END_TEST

/* Stored records and older appliances depend on them. The values are from `openssl kdf`. */
START_TEST(test_the_derived_keys_never_change) {
    Keyring keyring = keyring_of("secret", "one");
    ck_assert_mem_eq(keyring.seal, "\x05\xb5\xde\x96\xda\x53\x63\x82", 8);
    ck_assert_mem_eq(keyring.link, "\xa6\x9d\x3c\x6e\x4f\x1a\x37\x96", 8);
    ck_assert_mem_eq(keyring.check, "\x19\x35\x8a\xbf\xfb\x52\x6d\xdc", 8);
}
END_TEST

START_TEST(test_writes_end_before_the_lease_and_after_the_next_renewals) {
    ck_assert_uint_eq(lease_safe_until_ms(5000, 10), 14000);
    ck_assert_int_eq(lease_renewal_interval_ms(10), 1000);
    for (int64_t ttl_s = 2; ttl_s <= 3600; ttl_s++) {
        ck_assert_uint_le(lease_safe_until_ms(0, ttl_s), ttl_s * 1000 - 500);
        ck_assert_uint_ge(lease_safe_until_ms(0, ttl_s), 3 * lease_renewal_interval_ms(ttl_s));
    }
}
END_TEST

/* When a holder that renews until `dies_ms` is first taken to be alive; -1 for never. */
static int64_t found_alive_ms(int64_t ttl_s, int64_t dies_ms, int64_t answer_ms, int64_t term_ms) {
    Rival rival = {0};
    int64_t interval_ms = lease_renewal_interval_ms(ttl_s);
    for (int64_t now_ms = 0; now_ms < 60000; now_ms += 200 + answer_ms) {
        int64_t renewed_ms =
            MAX(MIN(now_ms, dies_ms) / interval_ms * interval_ms, now_ms / term_ms * term_ms);
        EtcdLeaseState state = {(renewed_ms + ttl_s * 1000 - now_ms) / 1000, (uint64_t)(now_ms / term_ms)};
        if (rival_observe(&rival, 7, state, now_ms, now_ms + answer_ms))
            return now_ms;
    }
    return -1;
}

START_TEST(test_only_a_lease_that_is_renewed_shows_a_twin) {
    for (int64_t ttl_s = 2; ttl_s <= 20; ttl_s++) {
        for (int64_t answer_ms = 1; answer_ms < 1000; answer_ms += 97) {
            ck_assert_int_gt(found_alive_ms(ttl_s, INT64_MAX, answer_ms, INT64_MAX), 0);
            ck_assert_int_eq(found_alive_ms(ttl_s, 1000, answer_ms, INT64_MAX), -1);
            ck_assert_int_eq(found_alive_ms(ttl_s, 0, answer_ms, 3000), -1);
        }
    }
}
END_TEST

static EtcdEntry *new_entry(const char *key, Slice value, int64_t revision, int64_t lease) {
    EtcdEntry *entry = g_malloc(sizeof *entry + value.size);
    memcpy(entry + 1, value.data, value.size);
    *entry = (EtcdEntry){g_strdup(key), slice_of(entry + 1, value.size), revision, lease};
    return entry;
}

static EtcdEntry *new_member(const char *key, char *id, int64_t lease) {
    Pb__Member member = PB__MEMBER__INIT;
    member.id = id;
    g_auto(Buffer) packed = {0};
    message_pack(&member, &packed);
    return new_entry(key, buffer_slice(&packed), 1, lease);
}

/* `entries` ends with NULL. `expected` are the keys that change, in order. */
static void load(View *view, const char *identity, int64_t revision, EtcdEntry **entries,
                 const char *expected) {
    g_autoptr(ViewNews) news = g_new0(ViewNews, 1);
    news->all = g_ptr_array_new_with_free_func(etcd_entry_free);
    news->revision = revision;
    g_strlcpy(news->identity, identity, sizeof news->identity);
    for (; *entries != NULL; entries++)
        g_ptr_array_add(news->all, *entries);
    g_autoptr(GHashTable) changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    view_apply(view, news, changed);
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(changed), (GCompareFunc)strcmp);
    g_auto(Buffer) found = {0};
    for (const GList *key = keys; key != NULL; key = key->next)
        buffer_add_text(&found, key->data);
    if (expected != NULL)
        ck_assert_str_eq(buffer_text(&found), expected);
}

#define ENTRIES(...) ((EtcdEntry *[]){__VA_ARGS__, NULL})
#define ENTRY(key, value, revision) new_entry(key, slice_of_text(value), revision, 0)

START_TEST(test_a_second_reading_names_what_has_changed_and_notices_a_loss) {
    View view;
    view_init(&view);
    load(&view, "one", 3, ENTRIES(ENTRY("a", "", 1), ENTRY("b", "", 2), ENTRY("c", "", 3)), "abc");
    load(&view, "one", 6, ENTRIES(ENTRY("a", "", 1), ENTRY("c", "", 5), ENTRY("d", "", 6)), "bcd");
    ck_assert_ptr_null(view_get(&view, "b"));
    ck_assert_uint_eq(view.losses, 0);
    load(&view, "one", 5, ENTRIES(ENTRY("a", "", 1), ENTRY("c", "other", 5)), "cd");
    ck_assert_uint_eq(view.losses, 1);
    load(&view, "two", 9, ENTRIES(ENTRY("a", "", 1)), "c");
    ck_assert_uint_eq(view.losses, 2);
    load(&view, "two", 10, ENTRIES(ENTRY("a", "", 10)), "a");
    load(&view, "two", 20, ENTRIES(ENTRY("a", "", 1)), "a");
    ck_assert_uint_eq(view.losses, 3);
    view_clear(&view);
}
END_TEST

START_TEST(test_stray_keys_are_neither_members_nor_elected) {
    View view;
    view_init(&view);
    load(&view, "one", 1,
         ENTRIES(new_member(KEYS_MEMBERS "a", "a", 7), new_member(KEYS_MEMBERS "b", "b", 0),
                 new_member(KEYS_MEMBERS "c", "a", 7),
                 new_entry(KEYS_MEMBERS "d", slice_of_text("\xff"), 1, 7),
                 new_member(KEYS_WATCHED "others/e", "e", 7), ENTRY(KEY_ELECTED, "a", 1)),
         NULL);
    ck_assert_uint_eq(view.members->len, 1);
    ck_assert_str_eq(((Pb__Member *)view.members->pdata[0])->id, "a");
    ck_assert_ptr_null(view.elected);
    view_clear(&view);
}
END_TEST

START_TEST(test_urls) {
    const char *const good[][2] = {{"http://etcd", "etcd:2379"},
                                   {"HTTPS://etcd-1.example:12/", "etcd-1.example:12"},
                                   {"https://[::1]:2380", "[::1]:2380"}};
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        g_auto(EtcdUrl) url = {0};
        ck_assert(etcd_url_parse(good[i][0], &url, NULL));
        ck_assert_str_eq(url.endpoint, good[i][1]);
        ck_assert(url.uses_tls == (i > 0));
    }
    const char *const bad[] = {"",           "etcd:2379",      "http://",      "http://:1", "http://a:0",
                               "http://a?b", "http://a:65536", "http://a%2Fb", "unix://a",  "http://a:b@c"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_auto(EtcdUrl) url = {0};
        ck_assert_msg(!etcd_url_parse(bad[i], &url, NULL), "took %s", bad[i]);
    }
}
END_TEST

UNIT_SUITE(membership, test_a_sealed_value_opens_only_whole_and_with_its_secret_and_key,
           test_each_seal_has_a_nonce_of_its_own, test_the_derived_keys_never_change,
           test_writes_end_before_the_lease_and_after_the_next_renewals,
           test_only_a_lease_that_is_renewed_shows_a_twin,
           test_a_second_reading_names_what_has_changed_and_notices_a_loss,
           test_stray_keys_are_neither_members_nor_elected, test_urls)

#include "sinks/objects/s3_answer.h"
#include "sinks/objects/s3_signature.h"
#include "tests/unit/scratch_folder.h"
#include "tests/unit/unit.h"

static ObjectStore *open_scratch(void) {
    g_autofree char *uri = scratch_uri_new("");
    return object_store_open(uri, "it", NULL);
}

START_TEST(test_only_a_plain_put_replaces) {
    g_autoptr(ObjectStore) store = open_scratch();
    g_auto(Buffer) bytes = {0};
    bool is_so = false;
    ck_assert(object_get(store, "a/b", 9, &bytes, &is_so, NULL) && !is_so);
    ck_assert(object_put_new(store, "a/b", slice_of_text("first"), &is_so, NULL) && is_so);
    ck_assert(object_put_new(store, "a/b", slice_of_text("second"), &is_so, NULL) && !is_so);
    ck_assert(object_get(store, "a/b", 5, &bytes, &is_so, NULL) && is_so);
    ck_assert_str_eq(buffer_text(&bytes), "first");
    ck_assert(!object_get(store, "a/b", 4, &bytes, &is_so, NULL));
    ck_assert(object_put(store, "a/b", slice_of_text(""), NULL));
    ck_assert(object_get(store, "a/b", 0, &bytes, &is_so, NULL) && is_so && bytes.size == 0);
    ck_assert(object_delete(store, "a/b", NULL) && object_delete(store, "a/b", NULL));
    ck_assert(object_exists(store, "a/b", &is_so, NULL) && !is_so);
    ck_assert(scratch_remove(store));
}
END_TEST

static bool is_set(const void *flag) {
    return *(const bool *)flag;
}

START_TEST(test_without_the_lease_a_clone_changes_nothing) {
    bool is_held = true;
    SinkLease lease = {is_set, &is_held};
    g_autoptr(ObjectStore) store = open_scratch();
    object_store_obey_lease(store, &lease);
    g_autoptr(ObjectStore) clone = object_store_clone(store);
    ck_assert(object_put(clone, "a", slice_of_text("first"), NULL));
    is_held = false;
    bool is_so = false;
    g_autoptr(GError) error = NULL;
    ck_assert(!object_replace(clone, "a", slice_of_text("second"), &error));
    ck_assert(error_is(error, RF_ERROR_PASSING));
    assert_contains(error->message, "no lease");
    ck_assert(!object_put_new(clone, "b", slice_of_text(""), &is_so, NULL));
    ck_assert(!object_delete(clone, "a", NULL));
    g_autoptr(GArray) list = object_list(store, "", NULL);
    ck_assert_uint_eq(list->len, 1);
    ck_assert_uint_eq(g_array_index(list, ObjectInfo, 0).size, strlen("first"));
    is_held = true;
    ck_assert(scratch_remove(store));
}
END_TEST

static bool is_always_held(const void *holder) {
    (void)holder;
    return true;
}

/* Its holder freezes just after its first look, and wakes when the successor has written. */
static bool is_held_until_frozen(const void *successor) {
    static unsigned looks;
    return looks++ == 0 && object_replace((ObjectStore *)successor, "d/index", slice_of_text("newer"), NULL);
}

START_TEST(test_a_writer_that_wakes_does_not_undo_its_successors_file) {
    g_autoptr(ObjectStore) successor = open_scratch();
    g_autoptr(ObjectStore) frozen = object_store_open(object_store_location(successor), "it", NULL);
    SinkLease leases[] = {{is_always_held, NULL}, {is_held_until_frozen, successor}};
    object_store_obey_lease(successor, &leases[0]);
    object_store_obey_lease(frozen, &leases[1]);
    bool is_so = object_replace(frozen, "d/index", slice_of_text("older"), NULL);
    g_auto(Buffer) bytes = {0};
    ck_assert(object_get(successor, "d/index", 5, &bytes, &(bool){0}, NULL));
    ck_assert_str_eq(buffer_text(&bytes), "newer");
    ck_assert(!is_so);
    ck_assert(scratch_remove(successor));
}
END_TEST

START_TEST(test_in_a_cluster_an_ended_run_changes_nothing_though_the_lease_is_held) {
    SinkLease lease = {is_always_held, NULL};
    g_autoptr(ObjectStore) store = open_scratch();
    g_autoptr(ObjectStore) heir = object_store_clone(store);
    object_store_obey_lease(store, &lease);
    g_autoptr(ObjectStore) clone = object_store_clone(store);
    ck_assert(object_replace(clone, "a", slice_of_text("first"), NULL));
    object_store_abandon(store);
    g_autoptr(GError) error = NULL;
    ck_assert(!object_replace(clone, "a", slice_of_text("late"), &error));
    ck_assert(error_is(error, RF_ERROR_PASSING));
    ck_assert(scratch_remove(heir));
}
END_TEST

START_TEST(test_a_listing_is_sorted_and_its_prefix_may_end_anywhere) {
    static const char *const keys[] = {"d/ab/2", "d/b", "d/a", "d/ab/1", "da"};
    g_autoptr(ObjectStore) store = open_scratch();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        ck_assert(object_put(store, keys[i], slice_of_text(keys[i]), NULL));
    g_autoptr(GArray) list = object_list(store, "d/a", NULL);
    ck_assert_uint_eq(list->len, 3);
    ck_assert_str_eq(g_array_index(list, ObjectInfo, 0).key, "d/a");
    ck_assert_str_eq(g_array_index(list, ObjectInfo, 2).key, "d/ab/2");
    ck_assert_uint_eq(g_array_index(list, ObjectInfo, 2).size, 6);
    ck_assert(scratch_remove(store));
}
END_TEST

START_TEST(test_a_key_cannot_leave_the_folder) {
    static const char *const keys[] = {"", ".", "..", "../a", "a/../../b", "/a", "a//b", "a/"};
    g_autoptr(ObjectStore) store = open_scratch();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert(!object_put(store, keys[i], slice_of_text("x"), &error));
        assert_contains(error->message, "is no name");
    }
    ck_assert_ptr_null(object_list(store, "../", NULL));
    ck_assert(scratch_remove(store));
}
END_TEST

START_TEST(test_a_bad_uri_is_refused_without_showing_its_secret) {
    static const char *const cases[][2] = {
        {"gs://b", "neither a folder nor a bucket"},
        {"file://tmp/a", "three slashes"},
        {"file:///a%00b", "cannot be read"},
        {"file:///a?region=x", "the.key has the unknown parameter"},
        {"s3://", "names no bucket"},
        {"s3://user:hidden@b/", "names no bucket"},
        {"s3://b/a/../c", "names no bucket"},
        {"s3://b?secret-access-key=hidden", "part of a credential"},
        {"s3://b?access-key=a&secret-access-key=b&session-token=hidden%0D%0A", "special character"},
        {"s3://b?region=a/b", "no region's name"},
        {"s3://b?endpoint=ftp://host", "endpoint"},
        {"s3://b?endpoint=http://user:hidden@host", "endpoint"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_ptr_null(object_store_open(cases[i][0], "the.key", &error));
        assert_contains(error->message, cases[i][1]);
        ck_assert_ptr_null(strstr(error->message, "hidden"));
    }
}
END_TEST

static S3Address *address_of(const char *place, const char *query) {
    g_unsetenv("AWS_ENDPOINT_URL");
    g_unsetenv("AWS_ENDPOINT_URL_S3");
    g_autoptr(Parameters) parameters = parameters_parse(query, NULL);
    return s3_address_read(place, "it", parameters, NULL);
}

START_TEST(test_where_the_bucket_is_named) {
    static const char *const cases[][3] = {
        {"b/p", "region=eu-west-1", "https://b.s3.eu-west-1.amazonaws.com"},
        {"a.b", "region=cn-north-1", "https://s3.cn-north-1.amazonaws.com.cn/a.b"},
        {"b", "endpoint=http://store:9000/", "http://store:9000/b"},
        {"b", "endpoint=https://store&force-path-style=false", "https://b.store"},
        {"b", "endpoint=http://[::1]:9&force-path-style=false", "http://[::1]:9/b"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(S3Address) address = address_of(cases[i][0], cases[i][1]);
        ck_assert_str_eq(address->bucket_url, cases[i][2]);
    }
}
END_TEST

/* The signature is the one that botocore gives. */
START_TEST(test_a_header_is_signed_before_a_longer_one_that_starts_with_its_name) {
    g_autoptr(S3Address) address =
        address_of("b", "region=eu-west-1&access-key=key&secret-access-key=se/cret");
    g_autoptr(GPtrArray) headers = g_ptr_array_new();
    g_ptr_array_add(headers, "x-amz-server-side-encryption-aws-kms-key-id: k");
    g_ptr_array_add(headers, "x-amz-server-side-encryption: aws:kms");
    g_ptr_array_add(headers, "x-amz-date: 20260102T030405Z");
    g_ptr_array_add(headers, "x-amz-content-sha256: UNSIGNED-PAYLOAD");
    g_ptr_array_add(headers, "host: b.s3.eu-west-1.amazonaws.com");
    S3Signed request = {"PUT", "/a%20b/c", "list-type=2&prefix=x%2F", "20260102T030405Z", "UNSIGNED-PAYLOAD"};
    g_autofree char *signature = s3_signature(address, &request, headers);
    assert_contains(signature, "Credential=key/20260102/eu-west-1/s3/aws4_request, SignedHeaders=host;");
    assert_contains(signature, "Signature=1527eb971b462650984e902122786e79f692468c7f56aff15f4d94f366e2afaa");
}
END_TEST

START_TEST(test_which_refusals_may_pass) {
    static const struct {
        long status;
        const char *code;
        RfErrorCode kind;
        const char *hint;
    } cases[] = {
        {503, "SlowDown", RF_ERROR_PASSING, "S3 server"},
        {507, "XMinioStorageFull", RF_ERROR_PASSING, "Free some space"},
        {403, "QuotaExceeded", RF_ERROR_PASSING, "quota"},
        {403, "AccessDenied", RF_ERROR_FATAL, "s3:PutObject"},
        {400, "ExpiredToken", RF_ERROR_FATAL, "session-token"},
        {301, "PermanentRedirect", RF_ERROR_FATAL, "region="},
        {404, "<", RF_ERROR_FATAL, "endpoint"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Buffer) body = {0};
        g_autoptr(GError) error = NULL;
        buffer_printf(&body, "<Error><Code>%s</Code><Token-0>hidden</Token-0></Error>", cases[i].code);
        S3Answer answer = {.status = cases[i].status, .body = &body};
        ck_assert(!s3_answer_is_no_object(&answer) && !s3_answer_fail(&answer, &error));
        ck_assert(error_is(error, cases[i].kind) && strstr(error->message, "hidden") == NULL);
        assert_contains(error->message, cases[i].hint);
    }
}
END_TEST

static bool is_page(const char *xml) {
    g_auto(S3Page) page = {0};
    return s3_page_read(slice_of_text(xml), &page, NULL);
}

START_TEST(test_a_page_is_read_whole_or_refused) {
    g_auto(S3Page) page = {0};
    ck_assert(
        s3_page_read(slice_of_text("<?xml version='1.0'?><ListBucketResult><IsTruncated>true</IsTruncated>"
                                   "<Contents><Key>a&amp;b</Key><Size>7</Size></Contents>"
                                   "<NextContinuationToken>t</NextContinuationToken></ListBucketResult>"),
                     &page, NULL));
    ck_assert_str_eq(g_array_index(page.objects, ObjectInfo, 0).key, "a&b");
    ck_assert_uint_eq(g_array_index(page.objects, ObjectInfo, 0).size, 7);
    ck_assert_str_eq(page.next_token, "t");
    ck_assert(is_page("<ListBucketResult/>"));
    ck_assert(!is_page("<html/>") && !is_page("") && !is_page("<ListBucketResult><Contents>"));
    ck_assert(!is_page("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"));
}
END_TEST

UNIT_SUITE(object_store, test_only_a_plain_put_replaces, test_without_the_lease_a_clone_changes_nothing,
           test_a_writer_that_wakes_does_not_undo_its_successors_file,
           test_in_a_cluster_an_ended_run_changes_nothing_though_the_lease_is_held,
           test_a_listing_is_sorted_and_its_prefix_may_end_anywhere, test_a_key_cannot_leave_the_folder,
           test_a_bad_uri_is_refused_without_showing_its_secret, test_where_the_bucket_is_named,
           test_a_header_is_signed_before_a_longer_one_that_starts_with_its_name,
           test_which_refusals_may_pass, test_a_page_is_read_whole_or_refused)

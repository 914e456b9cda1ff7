/* The machine that the appliance runs on: disk and hugepages. */
#include "appliance/cli/api_client.h"
#include "appliance/migration/check_private.h"
#include "shm/segment.h"

#include <errno.h>
#include <hugetlbfs.h>
#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    DISK_BYTES_MIN = 64 << 20,
    DISK_BYTES_ADVISED = 1 << 30,
    ANSWER_LIMIT_S = 5,
};

/* The data folder itself, or the one that it would be created in. */
static char *nearest_existing(const char *path) {
    char *folder = g_canonicalize_filename(path, NULL);
    while (!g_file_test(folder, G_FILE_TEST_EXISTS)) {
        char *parent = g_path_get_dirname(folder);
        g_free(folder);
        folder = parent;
    }
    return folder;
}

static void check_free_space(Check *check, const char *folder, uint64_t free_bytes) {
    g_autofree char *size = g_format_size_full(free_bytes, G_FORMAT_SIZE_IEC_UNITS);
    if (free_bytes >= DISK_BYTES_ADVISED) {
        findings_add(check->findings, FINDING_OK, "disk", "%s free in %s", size, folder);
        return;
    }
    /* A running appliance waits for room, and working off its backlog makes some. */
    bool is_failure = free_bytes < DISK_BYTES_MIN && check->depth == CHECK_IN_FULL;
    findings_add(
        check->findings, is_failure ? FINDING_FAILURE : FINDING_WARNING, "disk",
        "only %s are free in %s, where changes wait for the target\nhint: Free some space there, or give "
        "--data-dir a folder on a larger disk.",
        size, folder);
}

void check_disk(Check *check) {
    g_autofree char *folder = nearest_existing(check->endpoints->data_dir);
    g_autofree char *itself = g_build_filename(folder, ".", NULL); /* Fails for a file. */
    struct statvfs disk;
    if (access(itself, W_OK) == 0 && statvfs(folder, &disk) == 0) {
        check_free_space(check, folder, (uint64_t)disk.f_bavail * disk.f_frsize);
        return;
    }
    findings_add(
        check->findings, FINDING_FAILURE, "disk",
        "could not use the data folder %s: %s\nhint: Give --data-dir a folder that this user may write to.",
        check->endpoints->data_dir, g_strerror(errno));
}

static bool appliance_has_hugepages(const Endpoints *endpoints) {
    g_autoptr(json_t) status =
        api_call(endpoints->data_dir, "GET", "/api/v2/appliance", ANSWER_LIMIT_S, NULL);
    return g_str_equal(json_text_at(status, "pages"), "huge");
}

static uint64_t hugepages_with_room_for(size_t bytes) {
    g_autofree char *reserved = NULL;
    g_file_get_contents("/proc/sys/vm/nr_hugepages", &reserved, NULL, NULL);
    long page_size = gethugepagesize();
    uint64_t page_bytes = page_size > 0 ? (uint64_t)page_size : UINT64_C(2) << 20;
    return db_number(reserved) + (bytes + page_bytes - 1) / page_bytes;
}

/* Making a segment as the supervisor would is the only test that heeds every limit. */
void check_hugepages(Check *check) {
    const Endpoints *endpoints = check->endpoints;
    g_autoptr(GError) error = NULL;
    Segment segment = {0};
    if (!segment_create(&segment, !endpoints->has_appliance, &error)) {
        findings_add(check->findings, FINDING_FAILURE, "shared memory", "%s", error->message);
        return;
    }
    segment_close(&segment);
    if (endpoints->has_appliance ? appliance_has_hugepages(endpoints) : segment.huge_pages)
        findings_add(check->findings, FINDING_OK, "hugepages", "enough for the rings");
    else
        findings_add(check->findings, FINDING_WARNING, "hugepages",
                     "too few are free, so the rings use normal pages\nhint: Run sudo sysctl -w "
                     "vm.nr_hugepages=%" PRIu64 " before ringfeed starts.",
                     hugepages_with_room_for(segment.size));
}

#include "sinks/objects/backend.h"

ObjectStore *s3_store_open(const char *place, const char *setting, Parameters *parameters, GError **error) {
    (void)place;
    (void)parameters;
    fail(error, "%s names a bucket, which this build cannot write\nhint: Give file:///path.", setting);
    return NULL;
}

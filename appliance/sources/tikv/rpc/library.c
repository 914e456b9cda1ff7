#include "appliance/sources/tikv/rpc/library.h"

#include <dlfcn.h>

RpcLibrary rpc;

/* Whatever matters also comes back as a call's status. */
static void log_quietly(gpr_log_func_args *line) {
    g_debug("gRPC: %s", line->message);
}

static bool find_functions(void *library) {
#define RPC_PLACE(name) {#name, (void **)&rpc.name},
    const struct {
        const char *name;
        void **address;
    } functions[] = {RPC_FUNCTIONS(RPC_PLACE)};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        *functions[i].address = dlsym(library, functions[i].name);
        if (*functions[i].address == NULL)
            return false;
    }
    return true;
}

static bool load(GError **error) {
    void *library = dlopen(GRPC_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL || !find_functions(library))
        return fail(error,
                    "could not load gRPC, which TiDB sources and --etcd need: %s\n"
                    "hint: Install the package that has " GRPC_LIBRARY ".",
                    dlerror());
    rpc.gpr_set_log_function(log_quietly);
    rpc.grpc_init();
    return true;
}

bool rpc_library_load(GError **error) {
    static GMutex lock;
    static bool is_loaded;
    g_mutex_lock(&lock);
    is_loaded = is_loaded || load(error);
    bool succeeded = is_loaded;
    g_mutex_unlock(&lock);
    return succeeded;
}

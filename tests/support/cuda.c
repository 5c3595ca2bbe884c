#include "tests/support/cuda.h"

#include <dlfcn.h>

struct cuda cu;

static void *find_function(const char *symbol, int version) {
    PFN_cuGetProcAddress_v12000 get_address = dlsym(cu.library, "cuGetProcAddress_v2");
    REQUIRE(get_address, "%s", dlerror());
    void *function = NULL;
    REQUIRE_CU(get_address(symbol, &function, version, CU_GET_PROC_ADDRESS_DEFAULT, NULL));
    REQUIRE(function, "the driver has no %s of version %d", symbol, version);
    return function;
}

void cuda_open(const char *path) {
    cu.library = dlopen(path, RTLD_NOW);
    REQUIRE(cu.library, "%s", dlerror());
#define X(field, symbol, version) cu.field = find_function(#symbol, version);
    ALL_DRIVER_FUNCTIONS(X)
#undef X
    REQUIRE_CU(cu.init(0));
}

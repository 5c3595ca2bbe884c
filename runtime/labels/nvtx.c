/* NVTX 3 has no library of its own. A profiler names its own in the environment, and that writes
 * its functions into tables that the program lends it. The numbers and layouts here are NVTX's
 * binary interface, which spares the build its headers. */
#include "runtime/labels/nvtx.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

enum { NVTX_VERSION = 3 };
enum { EXPORT_CALLBACKS = 1, EXPORT_VERSION = 3 };
enum { MODULE_CORE = 1, MODULE_COUNT = 7 };
enum { CORE_RANGE_PUSH = 9, CORE_RANGE_POP = 11, MOST_FUNCTIONS = 16 };

typedef void any_fn(void);
typedef const void *export_fn(uint32_t id);

static any_fn *functions[MODULE_COUNT][MOST_FUNCTIONS];
static bool is_attached;

/* Profilers expect every module, though only the core is called. A table begins and ends with
 * NULL, and its size counts the first of those. */
static int lend_table(unsigned module, any_fn ****table, unsigned *size) {
    static const unsigned sizes[MODULE_COUNT] = {0, 16, 9, 15, 7, 16, 7};
    static any_fn **tables[MODULE_COUNT][MOST_FUNCTIONS + 1];
    if (module < MODULE_CORE || module >= MODULE_COUNT)
        return 0;
    for (unsigned id = 1; id < sizes[module]; id++)
        tables[module][id] = &functions[module][id];
    if (table)
        *table = tables[module];
    if (size)
        *size = sizes[module];
    return 1;
}

static void ignore_version(uint32_t version) {
    (void)version;
}

static const void *find_export(uint32_t id) {
    static const struct {
        size_t size;
        int (*lend_table)(unsigned, any_fn ****, unsigned *);
    } callbacks = {sizeof callbacks, lend_table};
    static const struct {
        size_t size;
        uint32_t version, reserved;
        void (*set_profilers_version)(uint32_t);
    } version = {sizeof version, NVTX_VERSION, 0, ignore_version};
    if (id == EXPORT_CALLBACKS)
        return &callbacks;
    return id == EXPORT_VERSION ? &version : NULL;
}

static void attach(void) {
    const char *path = secure_getenv("NVTX_INJECTION64_PATH");
    void *profiler = path && *path ? dlopen(path, RTLD_LAZY) : NULL;
    if (!profiler)
        return;
    int (*initialize)(export_fn *) =
        (int (*)(export_fn *))dlsym(profiler, "InitializeInjectionNvtx2");
    if (initialize && initialize(find_export))
        is_attached =
            functions[MODULE_CORE][CORE_RANGE_PUSH] && functions[MODULE_CORE][CORE_RANGE_POP];
    else
        dlclose(profiler);
}

bool nvtx_attach(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach);
    return is_attached;
}

void nvtx_push(const char *name) {
    ((int (*)(const char *))functions[MODULE_CORE][CORE_RANGE_PUSH])(name);
}

void nvtx_pop(void) {
    ((int (*)(void))functions[MODULE_CORE][CORE_RANGE_POP])();
}

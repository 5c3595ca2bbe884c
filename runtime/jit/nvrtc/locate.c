#include "runtime/jit/nvrtc/locate.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/error.h"

struct library_search {
    const char *names[2]; /* the better first; the second may be NULL */
    struct nvrtc_file *file;
    bool out_of_memory;
};

/* A library's first page holds its layout and its build id. Unlike nvrtcVersion, that tells patch
 * releases apart; unlike a path or a date, it is the same on every node of a cluster. */
static bool path_try(const char *path, struct nvrtc_file *file) {
    struct {
        uint64_t size;
        char head[4096];
    } sample = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    struct stat status;
    bool found = fstat(descriptor, &status) == 0 &&
                 pread(descriptor, sample.head, sizeof sample.head, 0) >= 0;
    close(descriptor);
    if (!found)
        return false;
    sample.size = (uint64_t)status.st_size;
    cache_digest(&sample, sizeof sample, file->fingerprint);
    snprintf(file->path, sizeof file->path, "%s", path);
    return true;
}

static bool folder_try(struct library_search *search, const char *folder, const char *below) {
    for (int i = 0; i < 2 && search->names[i]; i++) {
        char path[PATH_MAX];
        int length = snprintf(path, sizeof path, "%s%s/%s", folder, below, search->names[i]);
        if (length < PATH_MAX && path_try(path, search->file))
            return true;
    }
    return false;
}

static bool toolkit_try(struct library_search *search, const char *root) {
    return root && *root &&
           (folder_try(search, root, "/lib64") || folder_try(search, root, "/lib"));
}

static bool path_names(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    return name && slash && strcmp(slash + 1, name) == 0;
}

/* The host program may have brought its own, as Python wheels do. */
static int loaded_try(struct dl_phdr_info *object, size_t size, void *user) {
    (void)size;
    struct library_search *search = user;
    const char *path = object->dlpi_name;
    return (path_names(path, search->names[0]) || path_names(path, search->names[1])) &&
           path_try(path, search->file);
}

/* The program's run path, LD_LIBRARY_PATH and the system's folders. */
static bool loader_path_try(struct library_search *search) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size, *folders = NULL;
    bool found = false;
    if (program && dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0) {
        folders = malloc(size.dls_size);
        search->out_of_memory |= !folders;
    }
    if (folders) {
        *folders = size;
        const Dl_serpath *paths = folders->dls_serpath;
        unsigned count = dlinfo(program, RTLD_DI_SERINFO, folders) == 0 ? folders->dls_cnt : 0;
        for (unsigned i = 0; i < count && !found; i++)
            found = folder_try(search, paths[i].dls_name, "");
    }
    free(folders);
    if (program)
        dlclose(program);
    return found;
}

/* What ldconfig knows. Every version of its file keeps whole paths as C strings. */
static bool loader_cache_try(struct library_search *search) {
    FILE *file = fopen("/etc/ld.so.cache", "re");
    if (!file)
        return false;
    char *string = NULL;
    size_t capacity = 0;
    bool found = false;
    for (int i = 0; i < 2 && search->names[i] && !found; i++) {
        rewind(file);
        while (!found && getdelim(&string, &capacity, '\0', file) > 0)
            found = path_names(string, search->names[i]) && path_try(string, search->file);
    }
    free(string);
    fclose(file);
    return found;
}

static bool places_try(struct library_search *search, const char *name, const char *other) {
    search->names[0] = name;
    search->names[1] = other;
    return dl_iterate_phdr(loaded_try, search) || loader_path_try(search) ||
           toolkit_try(search, secure_getenv("CUDA_HOME")) ||
           toolkit_try(search, secure_getenv("CUDA_PATH")) ||
           toolkit_try(search, secure_getenv("CONDA_PREFIX")) || loader_cache_try(search) ||
           toolkit_try(search, "/usr/local/cuda");
}

strew_status nvrtc_locate(const char *wanted, int driver_version, struct nvrtc_file *file) {
    static const char NEWER[] = "libnvrtc.so.13", OLDER[] = "libnvrtc.so.12";
    if (strchr(wanted, '/')) {
        if (path_try(wanted, file))
            return STREW_OK;
        return FAIL(STREW_ERROR_COMPILER,
                    "cannot open NVRTC at %s: %s; check the nvrtc_library setting", wanted,
                    strerror(errno));
    }
    struct library_search search = {.file = file};
    bool found;
    if (*wanted)
        found = places_try(&search, wanted, NULL);
    else if (driver_version > 0 && driver_version < 13000)
        found = places_try(&search, OLDER, NULL) || places_try(&search, NEWER, NULL);
    else
        found = places_try(&search, NEWER, OLDER);
    if (search.out_of_memory)
        return FAIL_NO_MEMORY();
    if (found)
        return STREW_OK;
    return FAIL(STREW_ERROR_COMPILER,
                "found no NVRTC (%s) on the loader's path, under CUDA_HOME or in /usr/local/cuda; "
                "install it, or give its path in STREW_NVRTC_LIBRARY",
                *wanted ? wanted : "libnvrtc.so.13 or .12");
}

#include "tests/host_driver/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/folder.h"
#include "tests/support/require.h"

/* The driver carries these files within it, so that it works from any folder. */
#define OWN_FILES(X)                                                                               \
    X(kernel_text, "kernel.h")                                                                     \
    X(prelude_text, "prelude.cuh")                                                                 \
    X(primitives_text, "primitives.cuh")                                                           \
    X(trampoline_text, "trampoline.cuh")

#define X(symbol, file)                                                                            \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"tests/host_driver/" file "\"\n"          \
            ".byte 0\n.popsection");                                                               \
    extern const char symbol[] __attribute__((visibility("hidden")));
OWN_FILES(X)
#undef X

/* A misaligned access is fatal on a GPU, so even a plain build traps on one. */
#ifdef __SANITIZE_ADDRESS__
#define CHECKS "-O0", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
#else
#define CHECKS "-O1", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"
#endif

static void write_file(int folder, const char *name, const char *text) {
    char subfolder[NAME_MAX];
    (void)snprintf(subfolder, sizeof subfolder, "%.*s", (int)strcspn(name, "/"), name);
    REQUIRE(!strchr(name, '/') || mkdirat(folder, subfolder, 0700) == 0 || errno == EEXIST, "%s",
            name);
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    REQUIRE(file >= 0 && write(file, text, strlen(text)) == (ssize_t)strlen(text), "%s", name);
    close(file);
}

static struct blob read_file(int folder, const char *name) {
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    struct stat status;
    REQUIRE(file >= 0 && fstat(file, &status) == 0, "%s", name);
    struct blob blob = {require_memory(status.st_size + 1, 1), status.st_size};
    REQUIRE(read(file, blob.bytes, blob.size) == status.st_size, "%s", name);
    close(file);
    return blob;
}

static bool run_compiler(int folder, int sm) {
    char architecture[32];
    (void)snprintf(architecture, sizeof architecture, "-D__CUDA_ARCH__=%d0", sm);
    /* With -fwhole-program a template's static arrays are local, and so get ASan's gaps. */
    char *const arguments[] = {"g++",
                               "-std=c++17",
                               "-I.",
                               "-pipe",
                               "-fPIC",
                               "-shared",
                               "-nostdlib",
                               "-fwhole-program",
                               "-fvisibility=hidden",
                               "-fno-exceptions",
                               "-fno-rtti",
                               "-fno-threadsafe-statics",
                               "-ffp-contract=off",
                               "-fno-strict-aliasing",
                               CHECKS,
                               architecture,
                               "main.cc",
                               "-o",
                               "kernel.so",
                               "-lgcc",
                               NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addfchdir_np(&actions, folder);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "log", O_WRONLY | O_CREAT, 0600);
    pid_t child = 0;
    int error = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    REQUIRE(error == 0, "the host driver needs %s on the PATH", arguments[0]);
    int status = 0;
    REQUIRE(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child, "lost the compiler");
    return status == 0;
}

bool compiler_build(const struct source_file *files, int count, int sm, struct blob *object,
                    struct blob *log) {
    char path[PATH_MAX];
    folder_create(path);
    int folder = open(path, O_DIRECTORY | O_CLOEXEC);
    REQUIRE(folder >= 0, "%s", path);
    for (int i = 0; i < count; i++)
        write_file(folder, i == 0 ? "program" : files[i].name, files[i].text);
#define X(symbol, file) write_file(folder, file, symbol);
    OWN_FILES(X)
#undef X
    write_file(folder, "base/primitives.cuh", "#include <primitives.cuh>\n"); /* the twin */
    write_file(folder, "main.cc",
               "#include \"prelude.cuh\"\n#include \"program\"\n#include \"trampoline.cuh\"\n");

    bool compiled = run_compiler(folder, sm);
    *log = read_file(folder, "log");
    if (compiled)
        *object = read_file(folder, "kernel.so");
    close(folder);
    folder_remove(path);
    return compiled;
}

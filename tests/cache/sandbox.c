#include "tests/cache/sandbox.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/require.h"

static char root[PATH_MAX], data_root[PATH_MAX];
static char paths[1 << 16];
static size_t paths_used;

static void variables_unset(const char *prefix) {
    for (char **variable = environ; *variable;) {
        if (strncmp(*variable, prefix, strlen(prefix)) != 0) {
            variable++;
            continue;
        }
        char *name = strndup(*variable, strcspn(*variable, "="));
        REQUIRE(name && unsetenv(name) == 0, "%s", prefix);
        free(name);
        variable = environ;
    }
}

void sandbox_enter(void) {
    const char *parent = getenv("TEST_TMPDIR");
    snprintf(root, sizeof root, "%s/sandbox-XXXXXX", parent ? parent : "/tmp");
    REQUIRE(getcwd(data_root, sizeof data_root), "%m");
    REQUIRE(mkdtemp(root) && chdir(root) == 0 && getcwd(root, sizeof root), "%m");
    variables_unset("STREW_");
    variables_unset("XDG_");
    setenv("HOME", root, 1);
    umask(022);
}

static int path_remove(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void sandbox_leave(void) {
    REQUIRE(chdir(data_root) == 0 && nftw(root, path_remove, 16, FTW_DEPTH | FTW_PHYS) == 0, "%m");
}

static const char *path_join(const char *folder, const char *name) {
    char *path = paths + paths_used;
    paths_used += (size_t)snprintf(path, sizeof paths - paths_used, "%s/%s", folder, name) + 1;
    REQUIRE(paths_used < sizeof paths, "too many paths");
    return path;
}

const char *sandbox_path(const char *name) {
    return path_join(root, name);
}

const char *sandbox_data_path(const char *name) {
    return path_join(data_root, name);
}

void file_save(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "w");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "%s: %m", path);
}

void file_save_text(const char *path, const char *text) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s", path);
    mkdir(dirname(folder), 0777); /* it is mostly there already */
    file_save(path, text, strlen(text));
}

char *file_load(const char *path, size_t *size) {
    struct stat status;
    FILE *file = fopen(path, "r");
    REQUIRE(file && fstat(fileno(file), &status) == 0, "%s: %m", path);
    char *bytes = require_memory((size_t)status.st_size + 1, 1);
    size_t count = fread(bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    if (size)
        *size = count;
    return bytes;
}

void file_backdate(const char *path, int seconds) {
    struct timespec then = {.tv_sec = time(NULL) - seconds};
    REQUIRE(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0) == 0, "%s: %m", path);
}

mode_t file_mode(const char *path) {
    struct stat status;
    REQUIRE(stat(path, &status) == 0, "%s: %m", path);
    return status.st_mode & 0777;
}

struct matches files_match(const char *pattern) {
    struct matches matches = {0};
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return matches;
    snprintf(matches.first, sizeof matches.first, "%s", found.gl_pathv[0]);
    for (; matches.count < found.gl_pathc; matches.count++) {
        struct stat status;
        if (lstat(found.gl_pathv[matches.count], &status) == 0)
            matches.bytes += (size_t)status.st_size;
    }
    globfree(&found);
    return matches;
}

static int gate[2] = {-1, -1}; /* children wait until its writing end closes */

pid_t child_start(bool (*body)(int number), int number) {
    pid_t child = fork();
    REQUIRE(child >= 0, "%m");
    if (child > 0)
        return child;
    char none;
    if (gate[0] >= 0 && (close(gate[1]) != 0 || read(gate[0], &none, 1) != 0))
        _exit(1);
    _exit(body(number) ? 0 : 1);
}

bool child_succeeded(pid_t child) {
    int status;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

void child_kill(pid_t child) {
    int status;
    REQUIRE(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child, "%m");
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, "it had ended with %d", status);
}

bool children_race(bool (*body)(int number), int count) {
    pid_t *children = require_memory((size_t)count, sizeof *children);
    REQUIRE(pipe(gate) == 0, "%m");
    for (int i = 0; i < count; i++)
        children[i] = child_start(body, i);
    close(gate[0]);
    close(gate[1]);
    gate[0] = gate[1] = -1;
    bool all = true;
    for (int i = 0; i < count; i++)
        all &= child_succeeded(children[i]);
    free(children);
    return all;
}

#include "cli/output.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/npy.h"
#include "cli/temporary.h"

static enum outcome fail_writing(const struct output *output) {
    return FAIL("cannot write %s: %s", output->name, strerror(errno));
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* Takes over the descriptor, which may be -1 with errno set. */
static enum outcome open_descriptor(struct output *output, int descriptor) {
    output->file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    enum outcome outcome = output->file ? DONE : fail_writing(output);
    if (!output->file && descriptor >= 0)
        close(descriptor);
    return outcome;
}

static enum outcome open_temporary(struct output *output, mode_t mode) {
    int descriptor = temporary_create(output->path, &output->temporary);
    if (descriptor >= 0)
        fchmod(descriptor, mode); /* some file systems have no modes, and the data matters more */
    return open_descriptor(output, descriptor);
}

static bool is_open_as(int descriptor, const struct stat *file) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

/* The descriptor that a name such as /dev/stdout or /dev/fd/3 stands for, or -1. Opening that name
 * anew would lose the place in the file, and the >> that the shell was given. */
static int inherited_descriptor(const char *name, const struct stat *file) {
    bool is_numbered =
        strncmp(name, "/dev/fd/", 8) == 0 || strncmp(name, "/proc/self/fd/", 14) == 0;
    if (is_numbered)
        return (int)strtol(strrchr(name, '/') + 1, NULL, 10);
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (is_open_as(descriptor, file))
            return descriptor;
    return -1;
}

enum outcome output_open(struct output *output, const char *name) {
    if (strcmp(name, "-") == 0) {
        output->name = "standard output";
        return open_descriptor(output, dup(STDOUT_FILENO));
    }
    struct stat status;
    bool exists = stat(name, &status) == 0;
    int inherited = exists ? inherited_descriptor(name, &status) : -1;
    output->name = name;
    if (inherited >= 0)
        return open_descriptor(output, dup(inherited));
    if (exists && !S_ISREG(status.st_mode)) {
        output->file = fopen(name, "wb");
        return output->file ? DONE : fail_writing(output);
    }
    if (exists && access(name, W_OK) != 0)
        return fail_writing(output);
    output->path = exists ? realpath(name, NULL) : strdup(name);
    if (!output->path)
        return fail_writing(output);
    return open_temporary(output, exists ? status.st_mode & 0777 : new_file_mode());
}

/* If so, the temporary file of one can also be found by the path of the other. */
bool outputs_collide(const struct output *a, const struct output *b) {
    char name[PATH_MAX];
    if (!a->temporary || !b->temporary)
        return false;
    snprintf(name, sizeof name, "%s%s", b->path, a->temporary + strlen(a->path));
    return access(name, F_OK) == 0;
}

static enum outcome output_close(struct output *output) {
    FILE *file = output->file;
    if (fflush(file) != 0 || ferror(file) || (output->temporary && fsync(fileno(file)) != 0))
        return fail_writing(output);
    output->file = NULL;
    return fclose(file) == 0 ? DONE : fail_writing(output);
}

enum outcome output_write(struct output *output, const struct device *device,
                          const struct device_tensor *result) {
    strew_tensor on_host = result->tensor;
    on_host.data = malloc(result->bytes + 1);
    if (!on_host.data)
        return FAIL("the result's %zu bytes do not fit in memory", result->bytes);
    enum outcome outcome = device_copy(device, on_host.data, result->lowest, result->bytes);
    if (outcome == DONE)
        outcome = npy_write(output->file, &on_host);
    free(on_host.data);
    return outcome == DONE ? output_close(output) : outcome;
}

enum outcome output_commit(struct output *output) {
    if (output->temporary && rename(output->temporary, output->path) != 0)
        return fail_writing(output);
    temporary_forget(output->temporary);
    output->temporary = NULL;
    return DONE;
}

void output_release(struct output *output) {
    if (output->file)
        fclose(output->file);
    if (output->temporary)
        unlink(output->temporary);
    temporary_forget(output->temporary);
    free(output->path);
    *output = (struct output){0};
}

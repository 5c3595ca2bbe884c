#include "cli/output.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static enum outcome fail_writing(const struct output *output) {
    return FAIL("cannot write %s: %s", output->name, strerror(errno));
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static enum outcome open_temporary(struct output *output, mode_t mode) {
    char *name = NULL;
    if (asprintf(&name, "%s.XXXXXX", output->path) < 0)
        return FAIL_NO_MEMORY();
    int descriptor = mkstemp(name);
    if (descriptor < 0) {
        enum outcome outcome = fail_writing(output);
        free(name);
        return outcome;
    }
    output->temporary = name;
    fchmod(descriptor, mode); /* some file systems have no modes, and the data matters more */
    output->file = fdopen(descriptor, "wb");
    if (output->file)
        return DONE;
    close(descriptor);
    return FAIL_NO_MEMORY();
}

enum outcome output_open(struct output *output, const char *name) {
    struct stat status;
    bool exists = stat(name, &status) == 0;
    output->name = name;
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

enum outcome output_close(struct output *output) {
    FILE *file = output->file;
    if (fflush(file) != 0 || ferror(file) || (output->temporary && fsync(fileno(file)) != 0))
        return fail_writing(output);
    output->file = NULL;
    return fclose(file) == 0 ? DONE : fail_writing(output);
}

enum outcome output_commit(struct output *output) {
    if (output->temporary && rename(output->temporary, output->path) != 0)
        return fail_writing(output);
    free(output->temporary);
    output->temporary = NULL;
    return DONE;
}

void output_release(struct output *output) {
    if (output->file)
        fclose(output->file);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    *output = (struct output){0};
}

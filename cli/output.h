/* A file that appears whole or not at all. */
#ifndef STREW_CLI_OUTPUT_H
#define STREW_CLI_OUTPUT_H

#include <stdio.h>

#include "cli/device.h"

/* Starts as {0}, and may be released whether or not it opened. */
struct output {
    FILE *file;
    const char *name; /* as the user gave it */
    char *path;       /* with links resolved */
    char *temporary;  /* NULL for a pipe, a device or a descriptor, which is written directly */
};

/* The name "-" is standard output. */
enum outcome output_open(struct output *output, const char *name);

/* Whether two open outputs would replace one file, however their names spell it. */
bool outputs_collide(const struct output *a, const struct output *b);

/* Writes a .npy file and closes it. That may run out of room, so write all of a job's outputs
 * before committing any. */
enum outcome output_write(struct output *output, const struct device *device,
                          const struct device_tensor *result);
enum outcome output_commit(struct output *output);

/* Removes what was not committed. */
void output_release(struct output *output);

#endif

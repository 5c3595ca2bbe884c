/* A file that appears whole or not at all. */
#ifndef STREW_CLI_OUTPUT_H
#define STREW_CLI_OUTPUT_H

#include <stdio.h>

#include "cli/outcome.h"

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

/* Closing is what may run out of room, so close all of a job's outputs before committing any. */
enum outcome output_close(struct output *output);
enum outcome output_commit(struct output *output);

/* Removes what was not committed. */
void output_release(struct output *output);

#endif

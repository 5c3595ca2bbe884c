/* The runtimes that --device or --arch names, for commands that need not run anything. */
#ifndef STREW_CLI_TARGETS_H
#define STREW_CLI_TARGETS_H

#include "cli/command.h"

#define ARCH_FLAG                                                                                  \
    { "arch", "sm_NN,...", "architectures, which need no GPU, in place of --device" }

enum { MOST_TARGETS = 32 };

/* Starts as {0}, and may be closed whether or not it opened. */
struct targets {
    strew_runtime *runtimes[MOST_TARGETS];
    int count;
};

/* With neither flag, the device is `usual`. */
enum outcome targets_open(const struct arguments *arguments, const char *usual,
                          struct targets *targets);
void targets_close(struct targets *targets);

#endif

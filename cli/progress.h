/* What a long job is doing, on stderr: one line that changes on a terminal, and a line every few
 * seconds in a log. A job that ends soon shows none. */
#ifndef STREW_CLI_PROGRESS_H
#define STREW_CLI_PROGRESS_H

#include <stdbool.h>

struct progress {
    bool is_terminal;
    double due; /* in seconds: lines before then are dropped */
};

struct progress progress_start(void);

/* Lets the next line through at once. */
void progress_hasten(struct progress *progress);

__attribute__((format(printf, 2, 3))) void progress_show(struct progress *progress,
                                                         const char *format, ...);

/* Clears a terminal's line. */
void progress_end(const struct progress *progress);

#endif

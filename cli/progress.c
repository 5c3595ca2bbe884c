#include "cli/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

struct progress progress_start(void) {
    return (struct progress){.is_terminal = isatty(STDERR_FILENO), .due = seconds_now() + 1};
}

void progress_hasten(struct progress *progress) {
    progress->due = 0;
}

void progress_show(struct progress *progress, const char *format, ...) {
    double now = seconds_now();
    if (now < progress->due)
        return;
    progress->due = now + (progress->is_terminal ? 0.1 : 5);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs(progress->is_terminal ? "\033[K\r" : "\n", stderr);
}

void progress_end(const struct progress *progress) {
    if (progress->is_terminal)
        fputs("\033[K", stderr);
}

#include "cli/temporary.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_TEMPORARIES = 4 };

/* Static, as the handler may run on any thread at any time. */
static struct temporary {
    atomic_bool is_used;
    char name[PATH_MAX];
} temporaries[MOST_TEMPORARIES];

static void remove_all_and_die(int number) {
    for (int i = 0; i < MOST_TEMPORARIES; i++)
        if (temporaries[i].is_used)
            unlink(temporaries[i].name);
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that came ignored, as under nohup, stays so. */
static void catch_fatal_signals(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            signal(numbers[i], remove_all_and_die);
    }
}

/* mkstemp completes the name in place before it makes the file, so the handler misses none. */
static int create_in(struct temporary *temporary, const char *path, char **name) {
    if (snprintf(temporary->name, PATH_MAX, "%s.XXXXXX", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    temporary->is_used = true;
    int descriptor = mkstemp(temporary->name);
    temporary->is_used = descriptor >= 0;
    *name = descriptor >= 0 ? temporary->name : NULL;
    return descriptor;
}

int temporary_create(const char *path, char **name) {
    catch_fatal_signals();
    for (int i = 0; i < MOST_TEMPORARIES; i++)
        if (!temporaries[i].is_used)
            return create_in(&temporaries[i], path, name);
    errno = EMFILE;
    return -1;
}

void temporary_forget(const char *name) {
    for (int i = 0; i < MOST_TEMPORARIES; i++)
        if (temporaries[i].name == name)
            temporaries[i].is_used = false;
}

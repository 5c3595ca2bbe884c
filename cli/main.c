/* The strew program: picks a command, and turns its outcome into a message and an exit status. */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "runtime/spelling/nearest.h"

static const struct command *const commands[] = {
#define X(name) &name##_command,
    COMMANDS(X)
#undef X
        NULL,
};

static void print_usage(FILE *to) {
    fputs("usage: strew COMMAND [ARGUMENT...]\n\n", to);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(to, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`strew COMMAND --help` says more, and `strew --version` gives the version.\n", to);
}

static enum outcome execute_and_report(const struct command *command, int argc, char **argv) {
    enum outcome outcome = command_execute(command, argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && outcome == DONE)
        outcome = FAIL("cannot write to standard output");
    if (outcome != DONE)
        fprintf(stderr, "strew: %s\n", message_get());
    if (outcome == MISUSED)
        fprintf(stderr, "See `strew %s --help`.\n", command->name);
    return outcome;
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    struct nearest nearest = {.word = name};
    for (const struct command *const *command = commands; *command; command++)
        if (nearest_matches(&nearest, (*command)->name))
            return execute_and_report(*command, argc - 1, argv + 1);
    if (nearest_matches(&nearest, "--version")) {
        printf("strew %s\n", strew_version());
        return DONE;
    }
    if (nearest_matches(&nearest, "--help") || strcmp(name, "-h") == 0 ||
        nearest_matches(&nearest, "help")) {
        print_usage(stdout);
        return DONE;
    }
    if (argc > 1)
        fprintf(stderr, "strew: \"%s\" is not a command%s\n", name, nearest_hint(&nearest));
    print_usage(stderr);
    return MISUSED;
}

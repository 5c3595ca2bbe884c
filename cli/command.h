/* A command is one file, command_NAME.c, that defines NAME_command, and one row of COMMANDS. */
#ifndef STREW_CLI_COMMAND_H
#define STREW_CLI_COMMAND_H

#include "cli/outcome.h"

#define COMMANDS(X)                                                                                \
    X(run)                                                                                         \
    X(info)                                                                                        \
    X(explain)                                                                                     \
    X(bench)                                                                                       \
    X(tune)                                                                                        \
    X(compile)                                                                                     \
    X(config)                                                                                      \
    X(cache)

enum { MAX_FLAGS = 32, MAX_REPEATS = STREW_FORMULA_MAX_NAMES };

/* --name VALUE, or --name alone if `value` is NULL. */
struct flag {
    const char *name;
    const char *value;
    const char *help;
};

#define DEVICE_FLAG                                                                                \
    { "device", "DEVICE", "auto (default), cpu, cuda or cuda:N" }

struct arguments {
    const struct command *command;
    const char *values[MAX_FLAGS];    /* by the command's flags */
    const char *repeats[MAX_REPEATS]; /* all values of the repeatable flag */
    int repeat_count;
    char **words; /* what is not a flag */
    int word_count;
    strew_config *config; /* with each --set applied */
};

/* Every command also takes --set and --help. */
struct command {
    const char *name;
    const char *synopsis;
    const char *summary;
    const char *details;          /* for --help; may be NULL */
    const char *letters;          /* "j:" makes -j N stand for the first flag that starts with j */
    const char *repeatable;       /* the name of a flag that may be given again; may be NULL */
    bool keeps_log_off;           /* others show warnings unless `log` is set */
    struct flag flags[MAX_FLAGS]; /* up to the first without a name */
    enum outcome (*run)(const struct arguments *arguments);
};

#define X(name) extern const struct command name##_command;
COMMANDS(X)
#undef X

/* Parses what follows the command's name in argv[0], and runs it or prints its help. */
enum outcome command_execute(const struct command *command, int argc, char **argv);

/* NULL if the flag was not given, and "" if it was and takes no value. */
const char *flag_value(const struct arguments *arguments, const char *name);

#endif

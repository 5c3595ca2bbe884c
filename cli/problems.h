/* The problems that a command was given, as words and in a file. */
#ifndef STREW_CLI_PROBLEMS_H
#define STREW_CLI_PROBLEMS_H

#include "cli/command.h"
#include "cli/distribution.h"

#define FILE_FLAG                                                                                  \
    { "file", "FILE", "more problems, one to a line; # starts a comment, and - is standard input" }

#define PROBLEM_HELP                                                                               \
    "A PROBLEM is an operation, its tensors and its options, such as\n"                            \
    "  'scatter data=f32[1048576,64] index=i64[8388608] reduce=sum'\n"                             \
    "or a formula, with its options before the text and its bindings after it:\n"                  \
    "  'formula bounds=skip \"out = sum(x * x, by=i)\" out=f32[9,4] x=f32[50,4] i=i64[50]'"

struct problem {
    strew_call *call; /* one of these two is set */
    strew_formula_call *formula;
    bool groups;
    char *text;                              /* in its shortest spelling */
    const struct distribution *distribution; /* from the word distribution=NAME, else NULL */
};

/* Its own distribution, else `usual`, else uniform; or the nearest that keeps its promises. */
const struct distribution *problem_distribution(const struct problem *problem,
                                                const struct distribution *usual);

/* Starts as {0}, and may be released whether or not it was read. */
struct problems {
    struct problem *items;
    size_t count;
};

/* Checks every problem, so that a slip in the last does not waste the time of the others. */
enum outcome problems_read(const struct arguments *arguments, struct problems *problems);
void problems_release(struct problems *problems);

#endif

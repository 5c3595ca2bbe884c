/* Looking a word up among names, and suggesting the nearest if it is none of them:
 *
 *     struct nearest nearest = {.word = word};
 *     for (...)
 *         if (nearest_matches(&nearest, names[i]))
 *             return i;
 *     fail("\"%s\" is not a colour%s", word, nearest_hint(&nearest));
 */
#ifndef STREW_RUNTIME_SPELLING_NEAREST_H
#define STREW_RUNTIME_SPELLING_NEAREST_H

#include <stdbool.h>
#include <stddef.h>

enum { NEAREST_MOST_NAMES = 64 };

/* Starts with only `word` set. A lookup that succeeds costs no more than its comparisons. */
struct nearest {
    const char *word;
    const char *names[NEAREST_MOST_NAMES];
    size_t count;
    char hint[64];
};

/* Whether the word is exactly `name`. If not, `name` is kept for the hint, and must last. */
bool nearest_matches(struct nearest *nearest, const char *name);

/* `; the nearest is "NAME"`, or an empty string if no name is near. */
const char *nearest_hint(struct nearest *nearest);

#endif

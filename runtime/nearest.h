/* Looking a word up among names, and suggesting the nearest if it is none of them:
 *
 *     struct nearest nearest = {.word = word};
 *     for (...)
 *         if (nearest_matches(&nearest, names[i]))
 *             return i;
 *     fail("\"%s\" is not a colour%s", word, nearest.hint);
 */
#ifndef STREW_RUNTIME_NEAREST_H
#define STREW_RUNTIME_NEAREST_H

#include <stdbool.h>
#include <stddef.h>

/* Starts with only `word` set. */
struct nearest {
    const char *word;
    char hint[64];   /* `; the nearest is "NAME"`, or empty while no name is near */
    size_t distance; /* of that name */
};

/* Whether the word is exactly `name`. If not, `name` competes for the hint. */
bool nearest_matches(struct nearest *nearest, const char *name);

#endif

#include "runtime/spelling/nearest.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_WORD = 40 };

/* tolower() would follow the locale. */
static int folded(char letter) {
    return letter == '_' ? '-' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool alike(char a, char b) {
    return folded(a) == folded(b);
}

static size_t lesser(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The fewest letters to add, drop, replace, or swap with a neighbour. */
static size_t edit_distance(const char *from, size_t rows, const char *to, size_t columns) {
    unsigned char edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0)
                least = lesser(lesser(edits[i - 1][j], edits[i][j - 1]) + 1,
                               edits[i - 1][j - 1] + !alike(from[i - 1], to[j - 1]));
            if (i > 1 && j > 1 && alike(from[i - 1], to[j - 2]) && alike(from[i - 2], to[j - 1]))
                least = lesser(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = (unsigned char)least;
        }
    return edits[rows][columns];
}

/* SIZE_MAX if over half of the letters differ. */
static size_t distance_if_near(const char *word, const char *name) {
    size_t typed = strlen(word), known = strlen(name);
    size_t longer = typed > known ? typed : known;
    if (longer > LONGEST_WORD)
        return SIZE_MAX;
    size_t distance = edit_distance(word, typed, name, known);
    return distance < longer && distance <= (longer + 1) / 2 ? distance : SIZE_MAX;
}

bool nearest_matches(struct nearest *nearest, const char *name) {
    if (strcmp(nearest->word, name) == 0)
        return true;
    if (nearest->count < NEAREST_MOST_NAMES)
        nearest->names[nearest->count++] = name;
    return false;
}

const char *nearest_hint(struct nearest *nearest) {
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < nearest->count; i++) {
        size_t distance = distance_if_near(nearest->word, nearest->names[i]);
        if (distance < least)
            snprintf(nearest->hint, sizeof nearest->hint, "; the nearest is \"%s\"",
                     nearest->names[i]);
        least = lesser(least, distance);
    }
    return nearest->hint;
}

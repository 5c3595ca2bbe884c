#include "runtime/nearest.h"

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

bool nearest_matches(struct nearest *nearest, const char *name) {
    if (strcmp(nearest->word, name) == 0)
        return true;
    size_t typed = strlen(nearest->word), known = strlen(name);
    size_t longer = typed > known ? typed : known;
    if (longer > LONGEST_WORD)
        return false;
    size_t distance = edit_distance(nearest->word, typed, name, known);
    bool is_near = distance < longer && distance <= (longer + 1) / 2;
    if (is_near && (!nearest->hint[0] || distance < nearest->distance)) {
        nearest->distance = distance;
        snprintf(nearest->hint, sizeof nearest->hint, "; the nearest is \"%s\"", name);
    }
    return false;
}

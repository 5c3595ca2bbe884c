/* Named formulas in a file. */
#include <stdlib.h>
#include <string.h>

#include "api/call/require.h"
#include "runtime/base/text.h"
#include "runtime/base/text_file.h"
#include "runtime/spelling/nearest.h"
#include "strew/formula_text.h"

static const char SPACES[] = " \t\f";

/* A walk over a file's lines. `name` is that of the formula that they belong to. */
struct walk {
    const char *path;
    char *rest;
    int number;
    const char *name;
    const char *line; /* NULL for the one that gives the name */
};

static bool is_blank(const char *text) {
    return strchr("#", text[strspn(text, SPACES)]) != NULL;
}

static strew_status walk_next(struct walk *walk) {
    char *line = text_file_next_line(&walk->rest);
    char *name = line + strspn(line, SPACES);
    walk->number++;
    walk->line = line;
    if (*name != '[')
        return walk->name || is_blank(line)
                   ? STREW_OK
                   : REFUSE("%s: line %d: this text has no name; put a line [NAME] above it",
                            walk->path, walk->number);
    name += 1 + strspn(name + 1, SPACES);
    char *end = name + strcspn(name, "[]#");
    if (end == name || *end != ']' || !is_blank(end + 1))
        return REFUSE("%s: line %d: a line that starts with [ must be [NAME] alone, with the "
                      "formula below it",
                      walk->path, walk->number);
    while (strchr(SPACES, end[-1]))
        end--;
    *end = '\0';
    walk->name = name;
    walk->line = NULL;
    return STREW_OK;
}

static strew_status visit_all(struct walk walk, strew_formula_visit_fn *visit, void *user) {
    while (*walk.rest) {
        TRY(walk_next(&walk));
        if (!walk.line)
            visit(user, walk.name);
    }
    return STREW_OK;
}

strew_status strew_formula_list(const char *path, strew_formula_visit_fn *visit, void *user) {
    REQUIRE(path);
    REQUIRE(visit);
    char *contents = NULL;
    TRY(text_file_read(path, "formulas", STREW_ERROR_ARGUMENT, &contents));
    strew_status status = visit_all((struct walk){path, .rest = contents}, visit, user);
    free(contents);
    return status;
}

/* Empty lines stand in for those above the formula, so that every message counts as the file does.
 */
static strew_status extract(struct walk walk, const char *name, struct text *text) {
    struct nearest nearest = {.word = name};
    const char *found = NULL;
    while (*walk.rest) {
        TRY(walk_next(&walk));
        if (walk.line && found && walk.name == found)
            text_append(text, "%s\n", walk.line);
        if (walk.line || (name && !nearest_matches(&nearest, walk.name)))
            continue;
        if (found)
            return REFUSE(name ? "%s: line %d: [%.200s] is there twice; keep one"
                               : "%s: line %d: [%.200s] is a second formula; say which to load",
                          walk.path, walk.number, walk.name);
        found = walk.name;
        for (int i = 0; i < walk.number; i++)
            text_append(text, "\n");
    }
    if (found)
        return STREW_OK;
    return REFUSE("%s has no line [%.200s]%s", walk.path, name ? name : "NAME",
                  name ? nearest_hint(&nearest) : "");
}

strew_status strew_formula_load(const char *path, const char *name, strew_formula **formula) {
    REQUIRE(formula);
    *formula = NULL;
    REQUIRE(path);
    char *contents = NULL;
    struct text text = {0};
    TRY(text_file_read(path, "formulas", STREW_ERROR_ARGUMENT, &contents));
    strew_status status = extract((struct walk){path, .rest = contents}, name, &text);
    if (status == STREW_OK) {
        status = text.failed ? FAIL_NO_MEMORY() : strew_formula_create(text.chars, formula);
        if (status != STREW_OK)
            error_set("%s: %s", path, strew_last_error());
    }
    free(text.chars);
    free(contents);
    return status;
}

#include "cli/problems.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILE_BYTES = 16 << 20 }; /* which is also where the library stops a manifest */

static const char spaces[] = " \t\r\n";

/* As strstr, but it passes over what is in double quotes. */
static char *find_unquoted(char *line, const char *part) {
    for (bool is_quoted = false; *line; line++) {
        if (!is_quoted && strncmp(line, part, strlen(part)) == 0)
            return line;
        is_quoted ^= *line == '"';
        line += is_quoted && *line == '\\' && line[1];
    }
    return NULL;
}

static bool is_name(const char *word) {
    return strspn(word, "abcdefghijklmnopqrstuvwxyz-") == strcspn(word, spaces);
}

static bool starts_with_word(const char *line, const char *word) {
    line += strspn(line, spaces);
    return strcspn(line, spaces) == strlen(word) && strncmp(line, word, strlen(word)) == 0;
}

/* The index's values are no part of a call, so this word is blanked out before the library reads.
 */
static enum outcome take_distribution(char *line, bool is_formula, struct problem *problem) {
    static const char key[] = "distribution=";
    char *word = find_unquoted(line, key);
    /* A formula may bind that name too. */
    while (word && is_formula && !is_name(word + strlen(key)))
        word = find_unquoted(word + 1, key);
    if (!word || word == line || !strchr(spaces, word[-1]))
        return DONE;
    char name[64];
    size_t length = strcspn(word, spaces);
    snprintf(name, sizeof name, "%.*s", (int)(length - strlen(key)), word + strlen(key));
    memset(word, ' ', length);
    return distribution_find(name, &problem->distribution);
}

static enum outcome read_formula(const char *line, struct problem *problem) {
    if (strew_formula_call_parse(line, &problem->formula) != STREW_OK)
        return MISUSE("%s", strew_last_error());
    for (size_t at = 0; problem->formula->bindings[at].name; at++)
        problem->groups |= problem->formula->destinations[at] >= 0;
    return outcome_of(strew_formula_call_format(problem->formula, &problem->text));
}

static enum outcome add_problem(struct problems *problems, char *line) {
    struct problem *items = reallocarray(problems->items, problems->count + 1, sizeof *items);
    if (!items)
        return FAIL_NO_MEMORY();
    problems->items = items;
    struct problem *problem = &items[problems->count++];
    *problem = (struct problem){0};

    unsigned flags = 0;
    bool is_formula = starts_with_word(line, "formula");
    TRY(take_distribution(line, is_formula, problem));
    if (is_formula)
        return read_formula(line, problem);
    if (strew_call_parse(line, &problem->call, &flags) != STREW_OK)
        return MISUSE("%s", strew_last_error());
    problem->groups = flags & STREW_CALL_GROUPS;
    return outcome_of(strew_call_format(problem->call, flags, &problem->text));
}

static bool starts_problem(const char *word) {
    for (strew_op op = STREW_GATHER; strew_op_name(op); op++)
        if (starts_with_word(word, strew_op_name(op)))
            return true;
    return starts_with_word(word, "formula");
}

static enum outcome add_joined(struct problems *problems, char **words, int count) {
    size_t length = 1;
    for (int i = 0; i < count; i++)
        length += strlen(words[i]) + 1;
    char *line = calloc(length, 1);
    if (!line)
        return FAIL_NO_MEMORY();
    char *end = line;
    for (int i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, words[i]), " ");
    enum outcome outcome = add_problem(problems, line);
    free(line);
    return outcome;
}

/* A problem runs up to the next operation's name, so it need not be quoted. */
static enum outcome add_words(struct problems *problems, char **words, int count) {
    for (int first = 0, end = 1; first < count; end++)
        if (end == count || starts_problem(words[end])) {
            TRY(add_joined(problems, words + first, end - first));
            first = end;
        }
    return DONE;
}

static bool is_later_manifest(const char *line) {
    static const char header[] = "# strew manifest ";
    return strncmp(line, header, strlen(header)) == 0 &&
           strtol(line + strlen(header), NULL, 10) > 1;
}

/* Lines end with LF, CR LF or CR. */
static char *next_line(char **rest) {
    char *line = *rest;
    char *end = line + strcspn(line, "\r\n");
    *rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    return line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
}

static enum outcome add_lines(struct problems *problems, char *text, const char *name) {
    for (size_t number = 1; *text; number++) {
        char *line = next_line(&text);
        if (is_later_manifest(line))
            return FAIL("%s is a manifest in a later format; upgrade strew", name);
        char *comment = find_unquoted(line, "#");
        if (comment)
            *comment = '\0';
        if (line[strspn(line, spaces)] && add_problem(problems, line) != DONE)
            return FAIL("%s:%zu: %s", name, number, message_get());
    }
    return DONE;
}

static enum outcome read_text(FILE *file, const char *name, char text[MOST_FILE_BYTES + 1]) {
    size_t size = fread(text, 1, MOST_FILE_BYTES + 1, file);
    if (ferror(file))
        return FAIL("cannot read %s: %s", name, strerror(errno));
    if (memchr(text, '\0', size))
        return FAIL("%s holds a NUL byte, so it may be UTF-16 or binary; save it as UTF-8", name);
    if (size > MOST_FILE_BYTES)
        return FAIL("%s is over the limit of %d MiB for a list of problems; split it", name,
                    MOST_FILE_BYTES >> 20);
    text[size] = '\0';
    return DONE;
}

static enum outcome add_stream(struct problems *problems, FILE *file, const char *name) {
    char *text = malloc(MOST_FILE_BYTES + 1);
    enum outcome outcome = text ? read_text(file, name, text) : FAIL_NO_MEMORY();
    if (outcome == DONE)
        outcome = add_lines(problems, text, name);
    free(text);
    return outcome;
}

static enum outcome add_file(struct problems *problems, const char *path) {
    if (strcmp(path, "-") == 0)
        return add_stream(problems, stdin, "standard input");
    FILE *file = fopen(path, "r");
    if (!file)
        return FAIL("cannot read %s: %s", path, strerror(errno));
    enum outcome outcome = add_stream(problems, file, path);
    fclose(file);
    return outcome;
}

enum outcome problems_read(const struct arguments *arguments, struct problems *problems) {
    const char *path = flag_value(arguments, "file");
    TRY(add_words(problems, arguments->words, arguments->word_count));
    if (path)
        TRY(add_file(problems, path));
    return problems->count > 0 ? DONE : MISUSE("no problem was given. " PROBLEM_HELP);
}

const struct distribution *problem_distribution(const struct problem *problem,
                                                const struct distribution *usual) {
    const strew_formula_call *formula = problem->formula;
    return distribution_keeping(problem->distribution ? problem->distribution : usual,
                                formula ? &STREW_OPTIONS(.unique = formula->options->unique,
                                                         .sorted = formula->options->sorted)
                                        : problem->call->options);
}

void problems_release(struct problems *problems) {
    for (size_t i = 0; i < problems->count; i++) {
        free(problems->items[i].call);
        strew_formula_call_destroy(problems->items[i].formula);
        free(problems->items[i].text);
    }
    free(problems->items);
    *problems = (struct problems){0};
}

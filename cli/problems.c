#include "cli/problems.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* The index's values are no part of a call, so this word is blanked out before the library reads.
 */
static enum outcome take_distribution(char *line, struct problem *problem) {
    static const char key[] = "distribution=";
    char *word = find_unquoted(line, key);
    if (!word || word == line || !strchr(spaces, word[-1]))
        return DONE;
    char name[64];
    size_t length = strcspn(word, spaces);
    snprintf(name, sizeof name, "%.*s", (int)(length - strlen(key)), word + strlen(key));
    memset(word, ' ', length);
    return distribution_find(name, &problem->distribution);
}

static enum outcome add_problem(struct problems *problems, char *line) {
    struct problem *items = reallocarray(problems->items, problems->count + 1, sizeof *items);
    if (!items)
        return FAIL_NO_MEMORY();
    problems->items = items;
    struct problem *problem = &items[problems->count++];
    *problem = (struct problem){0};

    unsigned flags = 0;
    TRY(take_distribution(line, problem));
    if (strew_call_parse(line, &problem->call, &flags) != STREW_OK)
        return MISUSE("%s", strew_last_error());
    problem->groups = flags & STREW_CALL_GROUPS;
    return outcome_of(strew_call_format(problem->call, flags, &problem->text));
}

static bool starts_problem(const char *word) {
    word += strspn(word, spaces);
    return strncmp(word, "gather", 6) == 0 || strncmp(word, "scatter", 7) == 0;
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

static enum outcome add_lines(struct problems *problems, FILE *file, const char *path) {
    enum outcome outcome = DONE;
    char *buffer = NULL;
    size_t capacity = 0;
    for (size_t number = 1; outcome == DONE && getline(&buffer, &capacity, file) >= 0; number++) {
        char *line = buffer + (strncmp(buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        if (is_later_manifest(line))
            outcome = FAIL("%s is a manifest in a later format; upgrade strew", path);
        char *comment = find_unquoted(line, "#");
        if (comment)
            *comment = '\0';
        if (line[strspn(line, spaces)] && add_problem(problems, line) != DONE)
            outcome = FAIL("%s:%zu: %s", path, number, message_get());
    }
    if (outcome == DONE && !feof(file))
        outcome = FAIL("cannot read %s: %s", path, strerror(errno));
    free(buffer);
    return outcome;
}

static enum outcome add_file(struct problems *problems, const char *path) {
    if (strcmp(path, "-") == 0)
        return add_lines(problems, stdin, "standard input");
    FILE *file = fopen(path, "r");
    if (!file)
        return FAIL("cannot read %s: %s", path, strerror(errno));
    enum outcome outcome = add_lines(problems, file, path);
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

void problems_release(struct problems *problems) {
    for (size_t i = 0; i < problems->count; i++) {
        free(problems->items[i].call);
        free(problems->items[i].text);
    }
    free(problems->items);
    *problems = (struct problems){0};
}

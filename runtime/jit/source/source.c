#include "runtime/jit/source/source.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/error.h"

static const struct {
    const char *name, *text;
} BUILT_IN[] = {
#include "kernel_templates/embedded.inc"
};

#define REDUCER_FILE "combine.cu"

static const char *without_byte_order_mark(const char *text) {
    static const char mark[] = "\xef\xbb\xbf";
    return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

static int name_span(const char *text) {
    return (int)strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

static const char *line_after(const char *line) {
    line = strchrnul(line, '\n');
    return line + (*line == '\n');
}

/* What follows `#<directive>` and its blanks, or NULL if the line is something else. */
static const char *directive_match(const char *line, const char *directive) {
    line += strspn(line, " \t");
    if (*line++ != '#')
        return NULL;
    line += strspn(line, " \t");
    if (strncmp(line, directive, strlen(directive)) != 0)
        return NULL;
    line += strlen(directive);
    return line + strspn(line, " \t");
}

static bool include_match(const char *line, char name[NAME_MAX + 1]) {
    const char *quoted = directive_match(line, "include");
    if (!quoted || *quoted++ != '"')
        return false;
    size_t length = strcspn(quoted, "\"\n");
    return length > 0 && snprintf(name, NAME_MAX + 1, "%.*s", (int)length, quoted) <= NAME_MAX;
}

static int template_position(const struct source *source, const char *name) {
    for (int i = 0; i < source->count; i++)
        if (strcmp(source->names[i], name) == 0)
            return i;
    return -1;
}

static void template_add(struct source *source, const char *name, const char *text, char *owned) {
    source->names[source->count] = name;
    source->texts[source->count] = without_byte_order_mark(text);
    source->owned[source->count++] = owned;
}

/* False with errno. */
static bool template_read(struct source *source, const char *name, FILE *file) {
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return false;
    char *owned = malloc(strlen(name) + 1 + (size_t)status.st_size + 1);
    if (!owned)
        return false;
    char *text = stpcpy(owned, name) + 1;
    text[fread(text, 1, (size_t)status.st_size, file)] = '\0';
    template_add(source, owned, text, owned);
    return !ferror(file);
}

static strew_status override_load(struct source *source, const char *folder, const char *name) {
    char path[PATH_MAX + NAME_MAX + 2];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOENT && access(folder, F_OK) == 0)
        return STREW_OK;
    strew_status status = STREW_OK;
    if (!file || !template_read(source, name, file))
        status = FAIL(errno == ENOMEM ? STREW_ERROR_MEMORY : STREW_ERROR_IO,
                      "cannot read %s: %s; check the template_dir setting", path, strerror(errno));
    if (file)
        fclose(file);
    return status;
}

/* A name that no template has is left to the compiler, as its line may be switched off. */
static strew_status template_load(struct source *source, const char *folder, const char *name) {
    int count = source->count;
    if (count == SOURCE_MOST_TEMPLATES)
        return FAIL(STREW_ERROR_COMPILER, "a kernel includes more than %d templates", count);
    if (*folder)
        TRY(override_load(source, folder, name));
    for (size_t i = 0; source->count == count && i < sizeof BUILT_IN / sizeof *BUILT_IN; i++)
        if (strcmp(BUILT_IN[i].name, name) == 0)
            template_add(source, BUILT_IN[i].name, BUILT_IN[i].text, NULL);
    return STREW_OK;
}

static strew_status includes_load(struct source *source, const char *folder, const char *text) {
    char name[NAME_MAX + 1];
    for (const char *line = text; *line; line = line_after(line))
        if (include_match(line, name) && template_position(source, name) < 0)
            TRY(template_load(source, folder, name));
    return STREW_OK;
}

/* It comes first, so that it meets none of the templates' names and macros, and they must meet none
 * of its own. It is a file by itself, so that the compiler's log counts its lines. */
static void reducer_append(const struct kernel_spec *spec, struct text *text) {
    text_append(text, "namespace custom {\nusing T = %s;\n#include \"" REDUCER_FILE "\"\n}\n",
                spec->reducer_type);
    for (const char *line = without_byte_order_mark(spec->reducer); *line;
         line = line_after(line)) {
        const char *macro = directive_match(line, "define");
        if (macro && name_span(macro) > 0)
            text_append(text, "#undef %.*s\n", name_span(macro), macro);
    }
}

static strew_status main_generate(const struct kernel_spec *spec, char **main) {
    struct text text = {0};
    if (spec->reducer)
        reducer_append(spec, &text);
    const char *define = spec->defines;
    while (*(define += strspn(define, " "))) {
        int length = (int)strcspn(define, " ");
        int name_length = (int)strcspn(define, "= ");
        if (name_length == length)
            text_append(&text, "#define %.*s 1\n", length, define);
        else
            text_append(&text, "#define %.*s %.*s\n", name_length, define, length - name_length - 1,
                        define + name_length + 1);
        define += length;
    }
    text_append(&text, "#define KERNEL %s\n#include \"%s.cu\"\n", spec_entry_point(spec).chars,
                spec->name);
    return text_finish(&text, main);
}

strew_status source_gather(const struct kernel_spec *spec, const char *folder,
                           struct source *source) {
    *source = (struct source){0};
    TRY(main_generate(spec, &source->main));
    if (spec->reducer)
        template_add(source, REDUCER_FILE, spec->reducer, NULL);
    if (spec->formula)
        template_add(source, "formula.cuh", spec->formula, NULL);
    int first = source->count;
    TRY(includes_load(source, folder, source->main));
    if (source->count == first)
        return FAIL(STREW_ERROR_COMPILER, "there is no template %s.cu", spec->name);
    for (int i = first; i < source->count; i++)
        TRY(includes_load(source, folder, source->texts[i]));
    return STREW_OK;
}

void source_release(struct source *source) {
    free(source->main);
    for (int i = 0; i < source->count; i++)
        free(source->owned[i]);
}

static void lines_flatten(const struct source *source, const char *lines, bool *shown,
                          struct text *text) {
    for (const char *line = lines; *line; line = line_after(line)) {
        char name[NAME_MAX + 1];
        int included = include_match(line, name) ? template_position(source, name) : -1;
        const char *pragma = directive_match(line, "pragma");
        if (included >= 0 && !shown[included]) {
            shown[included] = true;
            text_append(text, "// ---- %s\n", name);
            lines_flatten(source, source->texts[included], shown, text);
            text_append(text, "// ---- end of %s\n", name);
        } else if (included < 0 && !(pragma && strncmp(pragma, "once", 4) == 0)) {
            text_append(text, "%.*s\n", (int)strcspn(line, "\n"), line);
        }
    }
}

void source_flatten(const struct source *source, struct text *text) {
    bool shown[SOURCE_MOST_TEMPLATES] = {false};
    lines_flatten(source, source->main, shown, text);
}

#include "edge_list.h"

#include <ctype.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char separators[] = " \t,;\"";

struct edge {
    int64_t source;
    int64_t target;
};

struct reader {
    const char *path;
    size_t line;
    bool seen_header;
    bool target_first;
    struct edge *edges;
    size_t count;
    size_t capacity;
};

void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    if (!memory)
        errx(1, "out of memory");
    return memory;
}

/* NumPy and pandas often write 10 as 10.0 or 1e+01. A long double holds every int64_t. */
static bool take_id(const char **text, int64_t *id) {
    char *end = NULL;
    long double value = strtold(*text, &end);
    if (end == *text || !strchr(separators, *end) || !(value >= INT64_MIN && value <= INT64_MAX))
        return false;
    *id = (int64_t)value;
    *text = end + strspn(end, separators);
    return *id == value;
}

static const char *next_field(const char *text) {
    text += strcspn(text, separators);
    return text + strspn(text, separators);
}

/* Whether every field starts with a letter. An edge with one damaged id does not pass for names. */
static bool is_header(const char *text) {
    while (isalpha((unsigned char)*text))
        text = next_field(text);
    return *text == '\0';
}

static bool starts_with_any(const char *text, const char *const *words) {
    while (*words && strncasecmp(text, *words, strlen(*words)) != 0)
        words++;
    return *words != NULL;
}

enum column { COLUMN_OTHER, COLUMN_SOURCE, COLUMN_TARGET };

static enum column column_of(const char *name) {
    static const char *const sources[] = {"source", "src", "from", NULL};
    static const char *const targets[] = {"target", "dst", "dest", "to", NULL};
    return starts_with_any(name, sources)   ? COLUMN_SOURCE
           : starts_with_any(name, targets) ? COLUMN_TARGET
                                            : COLUMN_OTHER;
}

static void read_header(struct reader *reader, const char *names) {
    reader->target_first =
        column_of(names) == COLUMN_TARGET && column_of(next_field(names)) == COLUMN_SOURCE;
    warnx("%s:%zu: taking \"%.60s\" to name the %s", reader->path, reader->line, names,
          reader->target_first ? "target, then the source" : "source, then the target");
}

/* NumPy's savetxt and SNAP's files put the header in a comment. Other comments are prose. */
static void read_comment(struct reader *reader, const char *comment) {
    const char *first = comment + strspn(comment, "#% \t\"");
    const char *second = next_field(first);
    if (column_of(first) && column_of(second) && !*next_field(second))
        read_header(reader, first);
}

/* A spreadsheet's failed cell is no comment: its edge must not vanish in silence. */
static const char *cut_comment(char *line) {
    static const char *const failures[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                           "#NAME?", "#NUM!",   "#NULL!",  NULL};
    char *mark = line + strcspn(line, "#%");
    if (!*mark || starts_with_any(mark, failures))
        return "";
    *mark = '\0';
    return mark + 1;
}

/* "2.000" is 2 to NumPy, and 2000 to a German spreadsheet. */
static bool may_group_thousands(const char *text) {
    for (; (text = strchr(text, '.')); text++)
        if (strspn(text + 1, "0123456789") == 3 && strchr(separators, text[4]))
            return true;
    return false;
}

static void add_edge(struct reader *reader, struct edge edge) {
    if (reader->count == reader->capacity) {
        reader->capacity = 2 * reader->capacity + 1024;
        reader->edges = reallocarray(reader->edges, reader->capacity, sizeof edge);
        if (!reader->edges)
            errx(1, "out of memory");
    }
    reader->edges[reader->count++] = edge;
}

static void read_line(struct reader *reader, char *line) {
    reader->line++;
    const char *comment = cut_comment(line);
    const char *rest = line + strspn(line, separators);
    bool may_be_header = reader->count == 0 && !reader->seen_header;
    if (*rest == '\0') {
        if (may_be_header)
            read_comment(reader, comment);
        return;
    }
    if (may_be_header && is_header(rest)) {
        reader->seen_header = true;
        read_header(reader, rest);
        return;
    }
    struct edge edge;
    if (!take_id(&rest, &edge.source) || !take_id(&rest, &edge.target) || *rest != '\0')
        errx(1, "%s:%zu: expected two integer ids, not \"%.60s\"; # starts a comment", reader->path,
             reader->line, line);
    if (may_group_thousands(line))
        errx(1, "%s:%zu: a point in \"%.60s\" may group thousands; write ids in digits alone",
             reader->path, reader->line, line);
    add_edge(reader, reader->target_first ? (struct edge){edge.target, edge.source} : edge);
}

/* Lines end with LF, CRLF or CR. */
static void read_lines(struct reader *reader, FILE *file) {
    char *buffer = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&buffer, &capacity, file)) >= 0;) {
        if (memchr(buffer, '\0', (size_t)length))
            errx(1, "%s is compressed, binary or UTF-16; give plain text", reader->path);
        char *rest = buffer + (strncmp(buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        do
            read_line(reader, strsep(&rest, "\r\n"));
        while (rest && *rest != '\0' && *rest != '\n');
    }
    if (!feof(file))
        err(1, "cannot read %s", reader->path);
    free(buffer);
}

static int compare_ids(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static int compare_edges(const void *a, const void *b) {
    const struct edge *left = a;
    const struct edge *right = b;
    int order = compare_ids(&left->source, &right->source);
    return order ? order : compare_ids(&left->target, &right->target);
}

/* Sorts at least one item, drops the repeats, and returns how many are left. */
static int64_t sort_distinct(void *items, size_t count, size_t size,
                             int (*compare)(const void *, const void *)) {
    char *first = items;
    char *last = first;
    qsort(items, count, size, compare);
    for (char *item = first + size; item < first + count * size; item += size)
        if (compare(item, last) != 0)
            memmove(last += size, item, size);
    return (last - first) / (ptrdiff_t)size + 1;
}

static int64_t node_of(const struct graph *graph, int64_t id) {
    int64_t *found = bsearch(&id, graph->ids, (size_t)graph->nodes, sizeof id, compare_ids);
    return found - graph->ids;
}

static struct graph number_nodes(struct edge *edges, size_t count) {
    struct graph graph = {.edges = sort_distinct(edges, count, sizeof *edges, compare_edges)};
    graph.ids = memcpy(allocate(graph.edges, sizeof *edges), edges, graph.edges * sizeof *edges);
    graph.nodes = sort_distinct(graph.ids, 2 * (size_t)graph.edges, sizeof(int64_t), compare_ids);
    graph.sources = allocate(graph.edges, sizeof(int64_t));
    graph.targets = allocate(graph.edges, sizeof(int64_t));
    for (int64_t i = 0; i < graph.edges; i++) {
        graph.sources[i] = node_of(&graph, edges[i].source);
        graph.targets[i] = node_of(&graph, edges[i].target);
    }
    return graph;
}

struct graph graph_read(const char *path) {
    struct reader reader = {.path = path};
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
    if (!file)
        err(1, "cannot read %s", path);
    read_lines(&reader, file);
    fclose(file);
    if (reader.count == 0)
        errx(1, "%s has no edges", path);
    struct graph graph = number_nodes(reader.edges, reader.count);
    free(reader.edges);
    return graph;
}

void graph_release(struct graph *graph) {
    free(graph->ids);
    free(graph->sources);
    free(graph->targets);
}

/* Reading a formula's call from a line. */
#include <stdlib.h>
#include <string.h>

#include "api/formula/call.h"
#include "api/formula/line.h"
#include "api/text/line.h"

struct owned_call {
    strew_formula_call call; /* first, as the caller holds its address */
    strew_formula *formula;
    strew_formula_options options;
    strew_binding bindings[STREW_FORMULA_MAX_NAMES + 1];
    int64_t destinations[STREW_FORMULA_MAX_NAMES];
    struct owned_tensor *layouts;
    strew_tensor *tensors; /* those of `layouts` again, side by side as a list needs them */
    size_t tensor_count;
    char line[]; /* cut into words, which the bindings' names point to */
};

bool line_is_formula(const char *line) {
    line += strspn(line, " \t\r\n");
    return strcspn(line, " \t\r\n") == strlen(WORD_FORMULA) &&
           strncmp(line, WORD_FORMULA, strlen(WORD_FORMULA)) == 0;
}

static strew_status read_option(char *value, strew_options *options) {
    static const char *const names[] = {"bounds", "padding", "index-base",   "no-negative",
                                        "unique", "sorted",  "deterministic"};
    struct nearest name = {.word = strsep(&value, "=")};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (nearest_matches(&name, names[i]))
            return strew_options_set(options, names[i], value);
    return REFUSE("\"%.64s\" is not an option of a formula%s", name.word,
                  *nearest_hint(&name)
                      ? nearest_hint(&name)
                      : "; its text comes next, in double quotes that a shell must not remove");
}

static strew_status read_options_and_text(char **rest, struct owned_call *owned) {
    strew_options options = {.size = sizeof options};
    char *word = NULL;
    while ((word = word_next(rest)) && *word != '"')
        TRY(read_option(word, &options));
    owned->options =
        STREW_FORMULA_OPTIONS(.index = options.index, .deterministic = options.deterministic,
                              .unique = options.unique, .sorted = options.sorted);
    if (quoted_read(word) != STREW_OK)
        return REFUSE(WORD_FORMULA ": %s", strew_last_error());
    return strew_formula_create(word, &owned->formula);
}

/* Cuts off what precedes the next comma outside brackets. `*rest` is NULL after the last. */
static char *next_item(char **rest) {
    char *item = *rest + strspn(*rest, " \t"), *end = item;
    for (bool in_list = false; *end && (in_list || *end != ','); end++)
        in_list = *end == '[' || (in_list && *end != ']');
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return item;
}

/* What stands between the brackets of `word(...)`, or NULL if `value` is something else. */
static char *items_of(const char *word, char *value) {
    size_t length = strlen(word);
    if (strncmp(value, word, length) != 0 || value[length] != '(' ||
        value[strlen(value) - 1] != ')')
        return NULL;
    value[strlen(value) - 1] = '\0';
    return value + length + 1;
}

static strew_status add_tensor(const char *text, struct owned_call *owned) {
    struct owned_tensor *layout = &owned->layouts[owned->tensor_count];
    TRY(tensor_read(text, layout));
    owned->tensors[owned->tensor_count++] = layout->tensor;
    return STREW_OK;
}

static strew_status read_groups(char *items, struct owned_call *owned, int64_t *destinations) {
    strew_scalar count = {0};
    TRY(add_tensor(next_item(&items), owned));
    if (!items || strew_scalar_parse(items + strspn(items, " \t"), &count) != STREW_OK ||
        count.kind != STREW_SCALAR_INT || (int64_t)count.integer < 0)
        return REFUSE("give an index and a count of destinations, as in groups(i64[50],9)");
    *destinations = (int64_t)count.integer;
    return STREW_OK;
}

static strew_status read_value(char *value, struct owned_call *owned, size_t position) {
    strew_binding *binding = &owned->bindings[position];
    owned->destinations[position] = -1;
    if (!value || !strchr(value, '['))
        return value && strew_scalar_parse(value, &binding->number) == STREW_OK
                   ? STREW_OK
                   : REFUSE("give a number, or a tensor such as f32[4,3]");
    binding->tensor = &owned->tensors[owned->tensor_count];
    char *items = items_of(WORD_GROUPS, value);
    if (items)
        return read_groups(items, owned, &owned->destinations[position]);
    for (items = items_of(WORD_LIST, value); items; binding->table_count++)
        TRY(add_tensor(next_item(&items), owned));
    return binding->table_count ? STREW_OK : add_tensor(value, owned);
}

/* Unlike a program's bindings, these were written for this text, so a stray name is a slip. */
static strew_status check_name(const struct owned_call *owned, const char *name) {
    struct nearest nearest = {.word = name};
    for (const strew_binding *binding = owned->bindings; binding->name; binding++)
        if (strcmp(name, binding->name) == 0)
            return REFUSE("%s is given twice", name);
    for (size_t i = 0; strew_formula_name(owned->formula, i, NULL); i++)
        if (nearest_matches(&nearest, strew_formula_name(owned->formula, i, NULL)))
            return STREW_OK;
    return REFUSE("the formula has no name \"%.64s\"%s", name,
                  *nearest_hint(&nearest) ? nearest_hint(&nearest)
                                          : "; any options go before its text");
}

static strew_status read_bindings(char *rest, struct owned_call *owned) {
    size_t most = 1; /* every tensor but a faulty last one has a bracket */
    for (const char *at = rest; (at = strchr(at, '[')); at++)
        most++;
    owned->layouts = calloc(most, sizeof *owned->layouts);
    owned->tensors = calloc(most, sizeof *owned->tensors);
    if (!owned->layouts || !owned->tensors)
        return FAIL_NO_MEMORY();
    char *value = NULL;
    for (size_t count = 0; (value = word_next(&rest)); count++) {
        const char *name = strsep(&value, "=");
        TRY(check_name(owned, name));
        owned->bindings[count].name = name;
        if (read_value(value, owned, count) != STREW_OK)
            return REFUSE("%s: %s", name, strew_last_error());
    }
    return STREW_OK;
}

static strew_status read_call(struct owned_call *owned) {
    char *rest = owned->line;
    if (!line_is_formula(rest))
        return REFUSE("the line must start with the word " WORD_FORMULA);
    word_next(&rest);
    TRY(read_options_and_text(&rest, owned));
    TRY(read_bindings(rest, owned));
    owned->call =
        (strew_formula_call){owned->formula, owned->bindings, &owned->options, owned->destinations};
    return formula_call_check(&owned->call);
}

strew_status strew_formula_call_parse(const char *text, strew_formula_call **call) {
    REQUIRE(call);
    *call = NULL;
    REQUIRE(text);
    size_t size = strlen(text) + 1;
    struct owned_call *owned = calloc(1, sizeof *owned + size);
    if (!owned)
        return FAIL_NO_MEMORY();
    memcpy(owned->line, text, size);
    strew_status status = read_call(owned);
    if (status == STREW_OK)
        *call = &owned->call;
    else
        strew_formula_call_destroy(&owned->call);
    return status;
}

void strew_formula_call_destroy(strew_formula_call *call) {
    struct owned_call *owned = (struct owned_call *)call;
    if (!owned)
        return;
    strew_formula_destroy(owned->formula);
    free(owned->tensors);
    free(owned->layouts);
    free(owned);
}

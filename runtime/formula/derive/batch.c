/* The same formula for a batch of samples. Their axis comes last, where it is just more of each
 * row: no index, axis or offset changes, and a value that all samples share broadcasts along it. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/formula/derive/derive.h"
#include "runtime/formula/derive/import.h"
#include "runtime/formula/derive/print.h"

struct batch {
    struct expressions all;
    int first[MOST_NAMES], last[MOST_NAMES];
    int zeros; /* one for each sample */
    int rebuilt[MOST_EXPRESSIONS];
    bool varies[MOST_EXPRESSIONS]; /* from sample to sample, so it has their axis */
};

static int with_sample_axis(struct batch *batch, int value) {
    int rank = outline_of(&batch->all, value).rank;
    return batch->varies[value] || rank == 0
               ? batch->rebuilt[value]
               : with_axes(&batch->all, batch->rebuilt[value], rank + 1, 1);
}

/* An ellipsis must not take the samples' axis. */
static int keys_ahead_of_samples(struct expressions *all, int keys, bool has_ellipsis) {
    if (!keys)
        return has_ellipsis ? keys_of(all, whole_axis(all), 0) : 0;
    int key = all->at[keys].parts[0];
    return keys_of(all, key,
                   keys_ahead_of_samples(all, all->at[keys].parts[1],
                                         has_ellipsis || all->at[key].kind == PHRASE_ELLIPSIS));
}

/* by= and offsets= broadcast a value on its leading axes, which the samples' must not become. */
static int reduced_value(struct batch *batch, const struct expression *own) {
    struct expressions *all = &batch->all;
    int value = own->parts[POSITIONAL], by = own->parts[KEYWORD_by];
    int rank = outline_of(all, value).rank,
        entry_rank = by ? outline_of(all, by).rank : own->parts[KEYWORD_offsets] != 0;
    int whole = (rank > entry_rank ? rank : entry_rank) + 1;
    return with_axes(all, value ? batch->rebuilt[value] : integer(all, 1), whole,
                     (1U << (whole - rank)) - 1 - batch->varies[value]);
}

static bool may_vary(const struct expression *own, int part) {
    if (is_reducing(own))
        return part == POSITIONAL || part == KEYWORD_where;
    if (own->kind == EXPRESSION_UPDATE)
        return part != 1;
    if (own->kind == EXPRESSION_SUBSCRIPT || is_call(own, FUNCTION_per_entry) ||
        is_call(own, FUNCTION_len) || is_call(own, FUNCTION_zeros_like) ||
        is_call(own, FUNCTION_stacked_row))
        return part == 0;
    return is_elementwise(own);
}

static void add_sample_axis(struct batch *batch, const struct expression *own,
                            struct expression *made) {
    struct expressions *all = &batch->all;
    for (int i = 0; i < MOST_PARTS; i++)
        made->parts[i] = may_vary(own, i) ? with_sample_axis(batch, own->parts[i]) : made->parts[i];
    if (own->kind == EXPRESSION_SUBSCRIPT || own->kind == EXPRESSION_UPDATE)
        made->parts[1] = keys_ahead_of_samples(all, made->parts[1], false);
    if (own->kind == EXPRESSION_UPDATE && !batch->varies[own->parts[0]])
        made->parts[0] = OPERATION(all, add, made->parts[0], batch->zeros);
    if (is_reducing(own)) {
        made->parts[POSITIONAL] = reduced_value(batch, own);
        made->code = own->code == FUNCTION_count ? FUNCTION_sum : own->code;
    }
    made->outline = (struct outline){own->outline.rank + 1, own->outline.wide << 1 | 1};
}

static strew_status rebuild(struct batch *batch, int number) {
    const struct expression *own = &batch->all.at[number];
    struct expression made = *own;
    bool varies = false;
    for (int i = 0; i < MOST_PARTS; i++) {
        if (batch->varies[own->parts[i]] && !may_vary(own, i))
            return FAIL(STREW_ERROR_UNSUPPORTED, "an index differs from sample to sample");
        varies |= batch->varies[own->parts[i]];
        made.parts[i] = batch->rebuilt[own->parts[i]];
    }
    if (varies && !is_call(own, FUNCTION_len) && !is_call(own, FUNCTION_stacked_row)) {
        batch->varies[number] = true;
        add_sample_axis(batch, own, &made);
    }
    batch->rebuilt[number] = add_expression(&batch->all, made);
    return STREW_OK;
}

/* `leaves` are the names that have the samples' axis. */
static void mark_names(struct batch *batch, uint64_t leaves) {
    struct expressions *all = &batch->all;
    for (int number = all->count - 1; number > 0; number--) {
        int name = all->at[number].code;
        batch->varies[number] =
            all->at[number].kind == PHRASE_NAME && name < MOST_NAMES && leaves >> name & 1;
    }
    for (int name = 0; name < MOST_NAMES && !batch->zeros; name++) {
        if (!(leaves >> name & 1) || all->task->bound[name].kind != BOUND_TENSOR)
            continue;
        int samples = extent_of(all, batch->first[name], outline_of(all, batch->first[name]).rank);
        batch->zeros =
            zeros_like(all, call_of(all, FUNCTION_arange, samples, (struct outline){1, 1}));
    }
}

static strew_status print_batched(struct batch *batch, const char *const *names, char **text) {
    struct expressions *all = &batch->all;
    const struct syntax *syntax = all->task->syntax;
    uint64_t tensors = 0, written = 0, given = 0;
    for (int name = 0; name < syntax->name_count; name++) {
        enum bound_kind kind = all->task->bound[name].kind;
        tensors |= kind == BOUND_TENSOR || kind == BOUND_TABLES ? UINT64_C(1) << name : 0;
        written |= syntax->uses[name] & STREW_NAME_WRITTEN ? tensors & UINT64_C(1) << name : 0;
    }
    TRY(choose_names(syntax, names, tensors, "bound to a tensor or a list", &given));
    int count = all->count, result_count = 0;
    struct result results[MOST_NAMES];
    mark_names(batch, given | written);
    for (int number = 1; number < count; number++)
        TRY(rebuild(batch, number));
    for (int name = 0; name < syntax->name_count; name++)
        if (written >> name & 1)
            results[result_count++] =
                (struct result){name, with_sample_axis(batch, batch->last[name]), false};
    TRY(all->status);
    return print_results(all, results, result_count, 0, text);
}

strew_status formula_batch(const struct formula_task *task, const char *const *names, char **text) {
    struct batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return FAIL_NO_MEMORY();
    strew_status status = import_formula(task, &batch->all, batch->first, batch->last);
    if (status == STREW_OK && (status = print_batched(batch, names, text)) != STREW_OK)
        error_set("formula: no batched form: %s", strew_last_error());
    free(batch);
    return status;
}

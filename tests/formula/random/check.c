#include "tests/formula/random/check.h"

#include <inttypes.h>
#include <string.h>

#include "tests/formula/random/run.h"
#include "tests/support/require.h"

static bool agrees(struct cell got, struct cell wanted) {
    if (wanted.slack > 0)
        return isinf(wanted.slack) || fabs(got.real - wanted.real) <= wanted.slack;
    return got.whole == wanted.whole && reals_are_same(got.real, wanted.real);
}

static const char *spell(const struct name *name, struct cell cell) {
    if (name->value.type <= WHOLE)
        return arena_print("%" PRId64, cell.whole);
    return cell.slack > 0 ? arena_print("%.17g within %.3g", cell.real, cell.slack)
                          : arena_print("%.17g", cell.real);
}

static struct cell *read_cells(const struct name *name, unsigned char *bytes) {
    strew_tensor tensor = block_tensor(name->blocks, bytes);
    struct cell *cells = arena_take(shape_count(name->value.shape), sizeof *cells);
    FOR_EACH_POINT(point, &tensor) {
        cells[point.number] = cell_load(tensor.dtype, point_element(&tensor, point.at));
    }
    return cells;
}

static const char *compare_cells(const struct name *name, unsigned char *after,
                                 const struct cell *wanted, const char *source) {
    const struct cell *got = read_cells(name, after);
    for (int64_t at = 0; at < shape_count(name->value.shape); at++)
        if (!agrees(got[at], wanted[at]))
            return arena_print("element %" PRId64 " of %s is %s, but %s gives %s", at,
                               name->value.text, spell(name, got[at]), source,
                               spell(name, wanted[at]));
    return NULL;
}

/* Whether every byte is as it was, but for those of a written tensor's elements. */
static bool spares_the_rest(const struct name *name, const struct block *block,
                            const unsigned char *after) {
    unsigned char *restored = memcpy(arena_take(block->size, 1), after, block->size);
    strew_tensor now = block_tensor(block, restored), before = block_tensor(block, block->bytes);
    if (name->is_written) {
        FOR_EACH_POINT(point, &now) {
            memcpy(point_element(&now, point.at), point_element(&before, point.at),
                   number_type(block->dtype)->size);
        }
    }
    return memcmp(restored, block->bytes, block->size) == 0;
}

static const char *judge(const struct trial *trial, const struct run *run) {
    if (run->failure)
        return run->failure;
    if (run->report && !trial->may_report)
        return arena_print("no index is bad, but the stream says %s", run->report);
    for (int i = 0; i < trial->name_count; i++) {
        const struct name *name = &trial->names[i];
        const char *failure = NULL;
        if (name->is_written)
            failure = compare_cells(name, run->after[i][0], name->value.cells, "plain evaluation");
        if (failure)
            return failure;
        for (int j = 0; j < name->block_count; j++)
            if (!spares_the_rest(name, &name->blocks[j], run->after[i][j]))
                return arena_print("a byte %s %s changed", name->is_written ? "beside" : "of",
                                   name->value.text);
    }
    return trial->must_report && !run->report ? "a bad index was not reported" : NULL;
}

static const char *compare_bits(const struct trial *trial, const struct run *run,
                                const struct run *witness) {
    const char *failure = witness->failure;
    for (int i = 0; i < trial->name_count && !failure; i++) {
        const struct name *name = &trial->names[i];
        if (name->is_written)
            failure = compare_cells(name, run->after[i][0], read_cells(name, witness->after[i][0]),
                                    "one thread of the CPU");
    }
    return failure;
}

static bool is_telling(const struct trial *trial) {
    int64_t known = 0, unknown = 0;
    for (int i = 0; i < trial->name_count; i++) {
        const struct value *value = &trial->names[i].value;
        for (int64_t at = 0; trial->names[i].is_written && at < shape_count(value->shape); at++) {
            struct cell cell = value->cells[at];
            *(isnan(cell.real) || cell.slack > 0.1 * (1 + fabs(cell.real)) ? &unknown : &known) +=
                1;
        }
    }
    return known > unknown;
}

struct outcome trial_check(const struct trial *trial, const struct rig *rig,
                           const struct rig *witness) {
    REQUIRE_OK(strew_runtime_set(rig->runtime, "cpu_always_split", trial->is_split ? "on" : "off"));
    REQUIRE_OK(
        strew_runtime_set(rig->runtime, "wide_offsets", trial->has_wide_offsets ? "on" : "off"));
    const struct run *run = trial_run(trial, rig);
    const char *failure = judge(trial, run);
    if (!failure && trial->options.deterministic)
        failure = compare_bits(trial, run, trial_run(trial, witness));
    return (struct outcome){failure, is_telling(trial)};
}

#include "tests/formula/random/run.h"

#include <string.h>

#include "tests/support/require.h"

enum { WORKSPACE_GUARD = 256, NOISE = 0xa5 };

/* What one name has on the device. */
struct placed {
    unsigned char *memory[MAX_TABLES];
    strew_tensor tensors[MAX_TABLES];
    void *addresses[MAX_TABLES];
    strew_groups *groups;
};

static strew_binding place(const struct trial *trial, const struct name *name,
                           const struct rig *rig, struct placed *placed) {
    for (int i = 0; i < name->block_count; i++) {
        placed->memory[i] = rig_upload(rig, name->blocks[i].bytes, name->blocks[i].size);
        placed->tensors[i] = block_tensor(&name->blocks[i], placed->memory[i]);
        placed->addresses[i] = placed->tensors[i].data;
    }
    strew_binding binding = {.name = name->value.text};
    if (name->role == ROLE_NUMBER) {
        struct cell cell = name->value.cells[0];
        binding.number = name->value.type == WHOLE ? strew_int(cell.whole) : strew_float(cell.real);
    } else if (name->role == ROLE_GROUPS) {
        REQUIRE_OK(strew_groups_create(rig->stream, placed->tensors, name->extent,
                                       &trial->options.index, &placed->groups));
        strew_status status = strew_stream_sync(rig->stream);
        REQUIRE(status == STREW_OK || status == STREW_ERROR_INDEX, "%s", strew_last_error());
        binding.groups = placed->groups;
    } else {
        binding.tensor = placed->tensors;
        binding.table_count = name->role == ROLE_TABLES ? name->block_count : 0;
    }
    return binding;
}

static const char *failure_of(strew_status status) {
    if (status == STREW_OK)
        return NULL;
    return arena_print("%s: %s", strew_status_name(status), strew_last_error());
}

static void finish(const struct rig *rig, strew_status queued, struct run *run) {
    run->failure = failure_of(queued);
    strew_status status = strew_stream_sync(rig->stream);
    if (status == STREW_ERROR_INDEX)
        run->report = failure_of(status);
    else if (!run->failure)
        run->failure = failure_of(status);
}

static void list_arguments(const strew_formula *formula, const strew_binding *bindings,
                           const struct placed *placed, strew_argument *arguments) {
    const char *name = NULL;
    for (size_t position = 0; (name = strew_formula_name(formula, position, NULL)); position++)
        for (int i = 0; bindings[i].name; i++)
            if (strcmp(bindings[i].name, name) == 0)
                arguments[position] = (strew_argument){placed[i].addresses[0], placed[i].addresses,
                                                       bindings[i].groups, bindings[i].number};
}

static void run_in_workspace(const strew_formula_plan *plan, const struct rig *rig,
                             const strew_argument *arguments, struct run *run) {
    size_t size = strew_formula_plan_workspace_size(plan), all = size + 2 * WORKSPACE_GUARD;
    unsigned char *copy = memset(arena_take(all, 1), NOISE, all);
    unsigned char *memory = rig_upload(rig, copy, all);
    uint64_t allocations = rig_counter(rig, "scratch_allocations");
    finish(rig,
           strew_formula_plan_run(plan, rig->stream, arguments, memory + WORKSPACE_GUARD, size),
           run);
    if (rig_counter(rig, "scratch_allocations") != allocations)
        run->failure = "the plan took scratch beside its workspace";
    rig_download(rig, copy, memory, all);
    for (size_t i = 0; i < WORKSPACE_GUARD; i++)
        if (copy[i] != NOISE || copy[all - 1 - i] != NOISE)
            run->failure = "a byte beside the workspace changed";
    strew_free(rig->runtime, memory);
}

static void call(const struct trial *trial, const struct rig *rig, const strew_binding *bindings,
                 const struct placed *placed, struct run *run) {
    strew_formula *formula = NULL;
    strew_formula_plan *plan = NULL;
    run->failure = failure_of(strew_formula_create(trial->text, &formula));
    if (!run->failure && trial->is_planned)
        run->failure = failure_of(
            strew_formula_plan_create(rig->runtime, formula, bindings, &trial->options, &plan));
    if (plan) {
        strew_argument arguments[STREW_FORMULA_MAX_NAMES] = {0};
        list_arguments(formula, bindings, placed, arguments);
        run_in_workspace(plan, rig, arguments, run);
    } else if (!run->failure) {
        finish(rig, strew_formula_run(rig->stream, formula, bindings, &trial->options), run);
    }
    strew_formula_plan_destroy(plan);
    strew_formula_destroy(formula);
}

struct run *trial_run(const struct trial *trial, const struct rig *rig) {
    struct run *run = arena_take(1, sizeof *run);
    struct placed *placed = arena_take(trial->name_count, sizeof *placed);
    strew_binding *bindings = arena_take(trial->name_count + 1, sizeof *bindings);
    for (int i = 0, bound = 0; i < trial->name_count; i++) {
        if (trial->names[i].role == ROLE_TEMPORARY)
            continue;
        bindings[bound] = place(trial, &trial->names[i], rig, &placed[bound]);
        bound++;
    }
    call(trial, rig, bindings, placed, run);
    for (int i = 0; i < trial->name_count; i++) {
        const struct name *name = &trial->names[i];
        if (name->role == ROLE_TEMPORARY)
            continue;
        for (int j = 0; j < name->block_count; j++) {
            run->after[i][j] = arena_take(name->blocks[j].size, 1);
            rig_download(rig, run->after[i][j], placed->memory[j], name->blocks[j].size);
            strew_free(rig->runtime, placed->memory[j]);
        }
        strew_groups_destroy(placed++->groups);
    }
    return run;
}

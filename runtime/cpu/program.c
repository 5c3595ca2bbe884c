/* A formula's fused pass as a step. */
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/cpu/device.h"
#include "runtime/cpu/program/sweep.h"
#include "runtime/cpu/threads/float_mode.h"
#include "runtime/cpu/threads/pool.h"

struct cpu_program {
    struct step base;
    struct code code;
    int workers;
};

static int64_t workspace_bytes(const struct code *code, int workers) {
    return sweep_workspace_bytes(code, workers) + CACHE_LINE;
}

static int choose_workers(const struct code *code, struct terms terms) {
    const struct program *program = code->program;
    int64_t points = program_points(program), threads = cpu_threads(terms.settings);
    int64_t loads = product_capped(program->entries,
                                   points / (code->first_middle_axis ? program->extent[0] : 1));
    /* A step of one point takes about as long as moving a byte. */
    int64_t work = most(product_capped(most(points, loads), program->step_count), program->bytes);
    int workers =
        (int)(terms.settings->cpu_always_split ? threads : clamp(work / WORKER_BYTES, 1, threads));
    while (workers > 1 && terms.scratch_limit > 0 &&
           workspace_bytes(code, workers) > terms.scratch_limit)
        workers--;
    return workers;
}

strew_status cpu_program_create(struct device *device, const struct program *program,
                                struct terms terms, struct step **step) {
    const struct cpu_device *cpu = (const struct cpu_device *)device;
    struct cpu_program *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    strew_status status = code_compile(program, cpu->loops, sizeof(struct machine), &made->code);
    if (status != STREW_OK) {
        cpu_program_destroy(&made->base);
        return status;
    }
    made->workers = choose_workers(&made->code, terms);
    made->base =
        (struct step){device, "fused", (size_t)workspace_bytes(&made->code, made->workers), 1};
    if (cpu->pool)
        pool_reserve(cpu->pool, made->workers);
    *step = &made->base;
    return STREW_OK;
}

void cpu_program_destroy(struct step *step) {
    code_release(&((struct cpu_program *)step)->code);
    free(step);
}

strew_status cpu_program_explain(const struct step *step, const struct settings *settings,
                                 bool with_source, struct text *text) {
    (void)with_source;
    const struct cpu_program *program = (const struct cpu_program *)step;
    const struct code *code = &program->code;
    text_append(text,
                "threads: %d of %d\nloops: %s, %d for each chunk of %" PRId64 " x %" PRId64
                " x %" PRId64 "\n",
                program->workers, cpu_threads(settings), code->loops->name,
                code->load.count + code->total_count + code->store.count, code->lines,
                code->middles, code->columns);
    return STREW_OK;
}

strew_status cpu_program_run(const struct step *step, struct queue *queue, const int64_t *words,
                             void *workspace) {
    const struct cpu_program *program = (const struct cpu_program *)step;
    uint64_t mode = float_mode_enter();
    struct bad_index bad =
        sweep_run(&program->code, ((const struct cpu_device *)step->device)->team, program->workers,
                  words, (char *)workspace + -(uintptr_t)workspace % CACHE_LINE);
    float_mode_leave(mode);
    if (bad.operand)
        cpu_queue_note_bad((struct cpu_queue *)queue, bad);
    return STREW_OK;
}

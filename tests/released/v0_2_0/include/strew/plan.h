/* Calls that are checked, compiled and loaded ahead of time. */
#ifndef STREW_PLAN_H
#define STREW_PLAN_H

#include <stddef.h>
#include <stdint.h>

#include "operations.h"

/* Any number of threads may run one plan, each on its own stream. */
typedef struct strew_plan strew_plan;

/* No tensor is read, and addresses may be NULL: they only show alignment. A scatter is planned in
 * place if `data` and `out` are one descriptor, or describe the same memory. If the options hold a
 * workspace, a strategy that fits in it is preferred. */
STREW_API strew_status strew_plan_create(strew_runtime *runtime, const strew_call *call,
                                         strew_plan **plan);
STREW_API void strew_plan_destroy(strew_plan *plan);

/* The bytes of scratch memory that a run uses. */
STREW_API size_t strew_plan_workspace_size(const strew_plan *plan);

/* The bytes that the addresses of `out`, `data` and `updates` must be multiples of, beyond
 * what their types need. In a backward plan, so must those of the weights and the gradients. */
STREW_API size_t strew_plan_alignment(const strew_plan *plan);

/* The strategy's name, such as "grouped". */
STREW_API const char *strew_plan_strategy(const strew_plan *plan);

/* Flags of strew_plan_explain. */
enum { STREW_EXPLAIN_SOURCE = 1 /* add each kernel's generated source */ };

/* Says what the plan does and why. Release `*text` with free(). */
STREW_API strew_status strew_plan_explain(const strew_plan *plan, unsigned flags, char **text);

/* The addresses for one run, laid out as the plan's descriptors were. */
typedef struct strew_buffers {
    size_t size; /* sizeof(strew_buffers) */
    void *out;
    const void *data; /* in place: NULL, or `out` */
    const void *index;
    const void *updates;
    const void *offsets;
    const void *source_index;
    const void *weights;
    void *arg;
    void *count;
    const void *grad_out; /* in a backward plan, which only reads `out` */
    void *grad_data;
    void *grad_updates;
    void *grad_weights;
    const strew_groups *groups; /* if planned with groups: those, or others of their size */
    void *workspace;            /* NULL takes scratch from the stream, which may allocate */
    size_t workspace_size;
} strew_buffers;

/* For C: &STREW_BUFFERS(.out = out, .data = table, .index = ids) */
#define STREW_BUFFERS(...) ((strew_buffers){.size = sizeof(strew_buffers), __VA_ARGS__})

/* Never compiles or loads. Given a workspace, it never allocates either. */
STREW_API strew_status strew_plan_run(const strew_plan *plan, strew_stream *stream,
                                      const strew_buffers *buffers);

/* Runs with fewer entries: `length` replaces the extent of the index's first axis, of its `axis`
 * in the element forms, or of its first axis after the batch in the N-d forms. The matching axis
 * of the gathered tensor shrinks with it. All strides stay as planned, and so do the
 * positions that reports and `arg` give. Softmax and backward plans cannot run shorter. */
STREW_API strew_status strew_plan_run_shorter(const strew_plan *plan, strew_stream *stream,
                                              const strew_buffers *buffers, int64_t length);

/* The same for a plan with offsets, which also takes only its first `destinations` bags or
 * segments. The offsets and the outputs need no memory beyond those. */
STREW_API strew_status strew_plan_run_fewer(const strew_plan *plan, strew_stream *stream,
                                            const strew_buffers *buffers, int64_t length,
                                            int64_t destinations);

#endif

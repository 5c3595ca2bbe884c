/* The six operations.
 *
 * GPU calls are queued on the stream and can be captured in a CUDA graph; one that needs a new
 * kernel or more scratch memory may block. CPU calls finish before they return. On both, a bad
 * index is reported by the stream's next sync or poll, not by the call. */
#ifndef STREW_OPERATIONS_H
#define STREW_OPERATIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime.h"
#include "status.h"
#include "tensor.h"

typedef struct strew_gradients strew_gradients;
typedef struct strew_groups strew_groups;
typedef struct strew_reducer strew_reducer;

typedef enum strew_reduce {
    STREW_ASSIGN = 0, /* the last update wins */
    STREW_SUM = 1,
    STREW_PROD = 2,
    STREW_MEAN = 3,
    STREW_MIN = 4,
    STREW_MAX = 5,
    STREW_CUSTOM = 6 /* options.reducer says what; see reducer.h */
} strew_reduce;

typedef enum strew_bounds {
    STREW_BOUNDS_ERROR = 0, /* as SKIP, and the stream reports it */
    STREW_BOUNDS_SKIP = 1,  /* a gather writes `fill`; a scatter drops the update */
    STREW_BOUNDS_CLAMP = 2,
    STREW_BOUNDS_WRAP = 3
} strew_bounds;

/* How an index value becomes a place on an axis of size n. The rules apply in this order. */
typedef struct strew_index_rules {
    strew_scalar padding; /* an integer that is skipped in silence; none by default */
    int64_t base;         /* subtracted from the value */
    bool no_negative;     /* unless this or `base` is set, [-n, 0) counts from the end */
    strew_bounds bounds;  /* what happens to a value that is still outside [0, n) */
} strew_index_rules;

enum { STREW_LABEL_MAX_LENGTH = 127 /* in bytes; a longer label is cut */ };

/* Zero is the default of every field, and NULL stands for all defaults. */
typedef struct strew_options {
    size_t size;        /* sizeof(strew_options), which lets later versions add fields */
    int32_t axis;       /* negative counts from the end; not for the N-d forms */
    int32_t axis_count; /* element forms: adjacent axes that one value addresses; 0 means 1 */
    int32_t batch_dims; /* N-d forms: leading dimensions that data and index share */
    strew_reduce reduce;
    bool exclude_self;  /* a cell that updates reach ignores its value in `data` */
    bool unique;        /* a promise that no two entries resolve to one place */
    bool sorted;        /* a promise that places never fall */
    bool deterministic; /* the same bits on every run, strategy and device */
    strew_scalar fill;  /* for skipped gathers, and unreached cells when there is no `data` */
    strew_index_rules index;

    /* For strew_scatter: out[destination(p)] = reduce of weights[p] * updates[source_index[p]].
     * Destinations come from the index, or from one of the next two, and then the index is NULL. */
    const strew_groups *groups;
    /* n + 1 integers: place d takes entries offsets[d] to offsets[d + 1] - 1. */
    const strew_tensor *offsets;
    /* Of the index's shape. It picks slices of `updates` along `axis`. */
    const strew_tensor *source_index;
    strew_index_rules source; /* for source_index; an entry that they skip does not count */
    /* Floats, of the index's shape and then any of out's axes that follow `axis`. */
    const strew_tensor *weights;

    /* Further outputs of any scatter, of type i64. */
    const strew_tensor *arg;   /* out's shape: the winner of an assign, min or max, or -1 */
    const strew_tensor *count; /* out's shape without the axes of slices: updates that arrived */

    const strew_reducer *reducer;     /* with STREW_CUSTOM */
    int64_t destinations;             /* how many groups the index of a softmax names */
    const strew_gradients *gradients; /* makes this the backward call; see backward.h */

    void *workspace; /* scratch for this call, aligned to 16 bytes; see plan.h */
    size_t workspace_size;

    /* Any text, or NULL. It begins the messages of this call's failures and bad indices, and under
     * the setting `nvtx` names a range in a profiler. It is copied, and a plan keeps it. */
    const char *label;
} strew_options;

/* For C: &STREW_OPTIONS(.reduce = STREW_SUM, .index.bounds = STREW_BOUNDS_SKIP) */
#define STREW_OPTIONS(...) ((strew_options){.size = sizeof(strew_options), __VA_ARGS__})

/* `out` has the type of what is read into it, or both are floats and the value is rounded. */

/* Takes slices along `axis`. out's shape is data[:axis] + index + data[axis+1:]. */
STREW_API strew_status strew_gather(strew_stream *stream, const strew_tensor *out,
                                    const strew_tensor *data, const strew_tensor *index,
                                    const strew_options *options);

/* Takes one element per index entry. out has the index's shape. */
STREW_API strew_status strew_gather_elements(strew_stream *stream, const strew_tensor *out,
                                             const strew_tensor *data, const strew_tensor *index,
                                             const strew_options *options);

/* Takes slices at the k coordinates in the index's last dimension.
 * out's shape is index[:-1] + data[batch_dims+k:]. */
STREW_API strew_status strew_gather_nd(strew_stream *stream, const strew_tensor *out,
                                       const strew_tensor *data, const strew_tensor *index,
                                       const strew_options *options);

/* The reverse of each gather: `updates` has the shape of its output. `data` holds the cells'
 * starting values: pass `out` to work in place, or NULL to reduce the updates alone. */
STREW_API strew_status strew_scatter(strew_stream *stream, const strew_tensor *out,
                                     const strew_tensor *data, const strew_tensor *index,
                                     const strew_tensor *updates, const strew_options *options);

STREW_API strew_status strew_scatter_elements(strew_stream *stream, const strew_tensor *out,
                                              const strew_tensor *data, const strew_tensor *index,
                                              const strew_tensor *updates,
                                              const strew_options *options);

STREW_API strew_status strew_scatter_nd(strew_stream *stream, const strew_tensor *out,
                                        const strew_tensor *data, const strew_tensor *index,
                                        const strew_tensor *updates, const strew_options *options);

typedef enum strew_op {
    STREW_GATHER = 1,
    STREW_GATHER_ELEMENTS = 2,
    STREW_GATHER_ND = 3,
    STREW_SCATTER = 4,
    STREW_SCATTER_ELEMENTS = 5,
    STREW_SCATTER_ND = 6,
    STREW_SOFTMAX = 7, /* these three are in softmax.h */
    STREW_LOG_SOFTMAX = 8,
    STREW_LOGSUMEXP = 9
} strew_op;

/* Any operation as a value, for plans and for programs that pick one at run time. It has no size,
 * so it never grows: new operands join the options. */
typedef struct strew_call {
    strew_op op;
    const strew_tensor *out;
    const strew_tensor *data;
    const strew_tensor *index;
    const strew_tensor *updates; /* NULL in a gather */
    const strew_options *options;
} strew_call;

STREW_API strew_status strew_run(strew_stream *stream, const strew_call *call);

/* The shape of a gather's `out` or of a scatter's `updates`, which may itself be NULL in `call`. */
STREW_API strew_status strew_gathered_shape(const strew_call *call, int32_t *rank,
                                            int64_t shape[STREW_MAX_RANK]);

/* Names as the command line spells them: "scatter-nd", "mean", "clamp". NULL for other values. */
STREW_API const char *strew_op_name(strew_op op);
STREW_API const char *strew_reduce_name(strew_reduce reduce);
STREW_API const char *strew_bounds_name(strew_bounds bounds);

#endif

/* Formulas: a whole step as NumPy-like text, which strew checks and fuses at run time.
 *
 *     strew_formula *pass;
 *     strew_formula_create("out = sum(relu(x[source] + edge), by=target)", &pass);
 *     strew_formula_run(stream, pass,
 *                       STREW_BIND({"out", .tensor = &out}, {"x", .tensor = &x}, ...), NULL);
 *
 * docs/formulas.md defines the language. A mistake is STREW_ERROR_ARGUMENT, with its line and
 * column, and nothing has been written by then. */
#ifndef STREW_FORMULA_H
#define STREW_FORMULA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "operations.h"

enum {
    STREW_FORMULA_MAX_LENGTH = 65536, /* of the text, in bytes */
    STREW_FORMULA_MAX_NESTING = 64,   /* of operations within one statement */
    STREW_FORMULA_MAX_NAMES = 64,     /* temporaries included */
    STREW_FORMULA_MAX_RANK = 8,       /* of any value */
    STREW_FORMULA_MAX_TABLES = 200    /* in all the lists that one statement reads */
};

/* Parsed text. It never changes, belongs to no runtime, and may be used by any number of threads.
 * Plans and queued work do not need it. */
typedef struct strew_formula strew_formula;

STREW_API strew_status strew_formula_create(const char *text, strew_formula **formula);
STREW_API void strew_formula_destroy(strew_formula *formula);

STREW_API const char *strew_formula_text(const strew_formula *formula);

/* How the text uses a name. */
enum {
    STREW_NAME_INPUT = 1,   /* it is read or indexed before it is assigned, so it must be bound */
    STREW_NAME_WRITTEN = 2, /* it is written if it is bound; otherwise it is a temporary */
    STREW_NAME_UNREAD = 4,  /* nothing reads what is last assigned to it, so it must be bound */
    STREW_NAME_MEASURED = 8 /* it is an input for its shape alone, as in len(x) */
};

/* The names, in the order of their first appearance, and then NULL. `uses` may be NULL. */
STREW_API const char *strew_formula_name(const strew_formula *formula, size_t position,
                                         unsigned *uses);

/* What a name stands for: set one of `tensor`, `groups` and `number`. A list of these ends with one
 * that has no name. Names that the text does not have are ignored. */
typedef struct strew_binding {
    const char *name;
    const strew_tensor *tensor;
    size_t table_count; /* unless 0, `tensor` is the first of so many that differ only in length */
    const strew_groups *groups;
    strew_scalar number; /* an integer or a real number */
} strew_binding;

/* For C: STREW_BIND({"out", .tensor = &out}, {"rate", .number = strew_float(0.1)}) */
#define STREW_BIND(...) ((const strew_binding[]){__VA_ARGS__, {.name = NULL}})

/* Zero is the default of every field, and NULL stands for all defaults. */
typedef struct strew_formula_options {
    size_t size;             /* sizeof(strew_formula_options) */
    strew_index_rules index; /* for every index in the text */
    bool deterministic;
    bool unique;     /* promises that no two entries of a `table[i] = ...` or `+=` meet */
    bool sorted;     /* promises that every `by=` index is in rising order */
    void *workspace; /* for a direct call; NULL takes scratch from the stream */
    size_t workspace_size;
    const char *label; /* as in strew_options */
} strew_formula_options;

#define STREW_FORMULA_OPTIONS(...)                                                                 \
    ((strew_formula_options){.size = sizeof(strew_formula_options), __VA_ARGS__})

/* Queues the step. A tensor that is written may share no memory with any other binding. The stream
 * keeps the plans of its recent calls. */
STREW_API strew_status strew_formula_run(strew_stream *stream, const strew_formula *formula,
                                         const strew_binding *bindings,
                                         const strew_formula_options *options);

typedef struct strew_formula_result {
    strew_dtype dtype; /* bool, i64, f32 or f64, unless a cast or a plain read decides */
    int32_t rank;
    int64_t shape[STREW_FORMULA_MAX_RANK]; /* for a length from `unique`: the most that it can be */
} strew_formula_result;

/* Describes what is last assigned to a name that is not bound, so that the caller can make a tensor
 * for it. Addresses may be NULL, and other outputs may be left unbound too. */
STREW_API strew_status strew_formula_describe(const strew_formula *formula,
                                              const strew_binding *bindings, const char *name,
                                              strew_formula_result *result);

/* A formula that is checked, compiled and loaded for one set of types, shapes and strides. Any
 * number of threads may run one, each on its own stream. */
typedef struct strew_formula_plan strew_formula_plan;

/* No tensor is read, and addresses may be NULL: they only show alignment. */
STREW_API strew_status strew_formula_plan_create(strew_runtime *runtime,
                                                 const strew_formula *formula,
                                                 const strew_binding *bindings,
                                                 const strew_formula_options *options,
                                                 strew_formula_plan **plan);
STREW_API void strew_formula_plan_destroy(strew_formula_plan *plan);

STREW_API size_t strew_formula_plan_workspace_size(const strew_formula_plan *plan);

/* The passes and the bytes that each moves. It takes the flags of strew_plan_explain. Release
 * `*text` with free(). */
STREW_API strew_status strew_formula_plan_explain(const strew_formula_plan *plan, unsigned flags,
                                                  char **text);

/* What a name stands for in one run. Only the field of its binding's kind is read. */
typedef struct strew_argument {
    void *data;
    void *const *tables;        /* an address for each table of the list */
    const strew_groups *groups; /* those that were planned with, or others of their size */
    strew_scalar
        number; /* an integer if that was; as planned, if a shape or an axis depends on it */
} strew_argument;

/* `arguments` has an element for each position of strew_formula_name, which is not read for a
 * temporary. It never compiles or loads. Given a workspace, it never allocates either. */
STREW_API strew_status strew_formula_plan_run(const strew_formula_plan *plan, strew_stream *stream,
                                              const strew_argument *arguments, void *workspace,
                                              size_t workspace_size);

#endif

/* The table of operands. Checks, overlap, lowering, plan keys, problem text, kernel specs and
 * kernel arguments all loop over it, so a new operand is a new row, and a line in the load or the
 * store.
 *
 *   name     as the public structs spell it
 *   home     the struct that holds its descriptor
 *   types    the element types that it may have
 *   layout   the shape that it has; see enum layout
 *   traits   WRITTEN by a forward call; PACKED: kernels move it in vectors; LOADED beside the
 *            updates */
#ifndef STREW_KERNEL_ABI_OPERANDS_H
#define STREW_KERNEL_ABI_OPERANDS_H

/* clang-format off */
#define OPERANDS(X)                                                                  \
    /* id       name          home     types          layout         traits */       \
    X(OUT,      out,          call,    ANY_TYPE,      LIKE_TABLE,    WRITTEN | PACKED) \
    X(DATA,     data,         call,    ANY_TYPE,      LIKE_TABLE,    PACKED)         \
    X(INDEX,    index,        call,    INTEGER_TYPES, LIKE_INDEX,    0)              \
    X(UPDATES,  updates,      call,    ANY_TYPE,      LIKE_GATHERED, PACKED)         \
    X(OFFSETS,  offsets,      options, INTEGER_TYPES, LIKE_OFFSETS,  0)              \
    X(SOURCE,   source_index, options, INTEGER_TYPES, LIKE_INDEX,    LOADED)         \
    X(WEIGHTS,  weights,      options, FLOAT_TYPES,   LIKE_WEIGHTS,  LOADED)         \
    X(ARG,      arg,          options, ONLY_I64,      LIKE_TABLE,    WRITTEN)        \
    X(ARRIVALS, count,        options, ONLY_I64,      LIKE_COUNT,    WRITTEN)

/* The operands that have a gradient. A backward call reads that of out, and writes the others. */
#define GRADIENTS(X) X(OUT, out) X(DATA, data) X(UPDATES, updates) X(WEIGHTS, weights)
/* clang-format on */

#define OPERAND_CONSTANT(id, ...) OPERAND_##id,
#define GRADIENT_CONSTANT(id, name) GRAD_##id,

enum operand {
    OPERANDS(OPERAND_CONSTANT) OPERAND_COUNT,
    FIRST_OPTIONAL = OPERAND_OFFSETS,
    OPERAND_SECOND = OPERAND_ARG, /* a map or a resolve has no arg, and uses its row for another */

    /* A step along a dimension moves every operand, and these numbers too. */
    COLUMN_POSITION = OPERAND_COUNT, /* row-major in the caller's index, for reports */
    COLUMN_ORDINAL,                  /* what `arg` calls an update */
    COLUMN_COUNT,
    /* Only kernels have these. */
    COLUMN_KEY = COLUMN_COUNT, /* the number of a row: a destination, or a slot that holds one */
    COLUMN_PACK,               /* the number of a pack within its row */
    KERNEL_COLUMN_COUNT,
};

/* A call's tensors are its operands, and then these. */
enum { LAST_OPERAND = OPERAND_COUNT - 1, GRADIENTS(GRADIENT_CONSTANT) TENSOR_COUNT };

enum { WRITTEN = 1, PACKED = 2, LOADED = 4 };

#endif

/* The names of the public enums, which messages and the command line share. */
#include "strew/operations.h"

#define NAME_OF(names, value)                                                                      \
    ((unsigned)(value) < sizeof(names) / sizeof *(names) ? (names)[value] : NULL)

const char *strew_op_name(strew_op op) {
    static const char *const names[] = {
        [STREW_GATHER] = "gather",
        [STREW_GATHER_ELEMENTS] = "gather-elements",
        [STREW_GATHER_ND] = "gather-nd",
        [STREW_SCATTER] = "scatter",
        [STREW_SCATTER_ELEMENTS] = "scatter-elements",
        [STREW_SCATTER_ND] = "scatter-nd",
        [STREW_SOFTMAX] = "softmax",
        [STREW_LOG_SOFTMAX] = "log-softmax",
        [STREW_LOGSUMEXP] = "logsumexp",
    };
    return NAME_OF(names, op);
}

const char *strew_reduce_name(strew_reduce reduce) {
    static const char *const names[] = {
        [STREW_ASSIGN] = "assign", [STREW_SUM] = "sum", [STREW_PROD] = "prod",
        [STREW_MEAN] = "mean",     [STREW_MIN] = "min", [STREW_MAX] = "max",
        [STREW_CUSTOM] = "custom",
    };
    return NAME_OF(names, reduce);
}

const char *strew_bounds_name(strew_bounds bounds) {
    static const char *const names[] = {
        [STREW_BOUNDS_ERROR] = "error",
        [STREW_BOUNDS_SKIP] = "skip",
        [STREW_BOUNDS_CLAMP] = "clamp",
        [STREW_BOUNDS_WRAP] = "wrap",
    };
    return NAME_OF(names, bounds);
}

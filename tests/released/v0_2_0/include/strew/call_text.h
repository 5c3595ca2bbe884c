/* A call as one line of text, for command lines, logs and records:
 *
 *     scatter data=f32[1048576,64] index=i64[8388608] reduce=sum
 *
 * The operation comes first. Other words follow in any order, each at most once:
 *
 *   out=T data=T index=T updates=T   T is TYPE[SHAPE], then :[STRIDES] and @ALIGNMENT if needed,
 *                                    as in f16[4,3]:[1,4]@2
 *   offsets=T source-index=T weights=T
 *   arg=T count=T                    or either word alone, for a packed one
 *   grad-out=T grad-data=T grad-updates=T grad-weights=T accumulate
 *                                    make it the backward call; the tensors may be words alone
 *   axis=N axis-count=N batch-dims=N destinations=N reduce=NAME fill=X
 *   identity=X combine="SOURCE"      with reduce=custom
 *   bounds=NAME padding=N index-base=N no-negative exclude-self unique sorted deterministic
 *   source-bounds=NAME source-padding=N source-base=N source-no-negative
 *   in-place                         the scatter's `data` is its `out`; give just one of them
 *   groups                           the index is sorted beforehand, by strew_groups_create
 *
 * A gather's `out` and a scatter's `updates` may be left out, and are then packed. So may the `out`
 * of a scatter that has `data`. A scatter with `out` alone has no data. One with offsets or a
 * source-index must give its `updates`, as must a softmax, whose `out` may be left out. */
#ifndef STREW_CALL_TEXT_H
#define STREW_CALL_TEXT_H

#include "operations.h"

/* What a line says that a strew_call cannot hold. */
enum { STREW_CALL_GROUPS = 1 /* the index and its rules are those to make groups from */ };

/* Reads and checks a line. All addresses in `*call` are NULL, and its options never are.
 * Release it with free(). If `flags` is NULL, a line that needs one is refused. */
STREW_API strew_status strew_call_parse(const char *text, strew_call **call, unsigned *flags);

/* Checks a call and writes its shortest line, which is the same for all equivalent spellings.
 * Addresses show only as alignment. A call that has groups needs no flag.
 * Release `*text` with free(). */
STREW_API strew_status strew_call_format(const strew_call *call, unsigned flags, char **text);

/* Sets one option as a line spells it: ("reduce", "sum"), or ("unique", NULL).
 * A refused value changes nothing. */
STREW_API strew_status strew_options_set(strew_options *options, const char *name,
                                         const char *value);

#endif

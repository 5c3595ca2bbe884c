/* Formulas outside the program: in files that people edit, and as calls on one line. */
#ifndef STREW_FORMULA_TEXT_H
#define STREW_FORMULA_TEXT_H

#include <stdint.h>

#include "formula.h"

/* A file of formulas has at most 1 MiB of UTF-8, or of UTF-16 with a byte order mark:
 *
 *     # A line that starts with [ names the text below it.
 *     [edge_message]
 *     out = sum(relu(x[source] + edge), by=target)
 *
 * Only the formula that is asked for is parsed. A NULL `name` asks for the file's only one.
 * All messages give the file's own line numbers, those of later calls too: the formula's text
 * starts with an empty line for each line above it. */
STREW_API strew_status strew_formula_load(const char *path, const char *name,
                                          strew_formula **formula);

/* `name` lasts until it returns. */
typedef void strew_formula_visit_fn(void *user, const char *name);

/* Gives the names in a file, in order. */
STREW_API strew_status strew_formula_list(const char *path, strew_formula_visit_fn *visit,
                                          void *user);

/* A formula with its bindings and options. It has no size, so it never grows. As a line:
 *
 *     formula bounds=skip "out = rate * sum(x, by=i)" out=f32[9,4] x=f32[50,4] i=i64[50] rate=0.1
 *
 * Options come before the text, and are spelled as in call_text.h: bounds=NAME padding=N
 * index-base=N no-negative unique sorted deterministic. The text has C's escapes \" \\ \n \r \t.
 * Each word after it binds a name to one of these, where T is a tensor as in call_text.h:
 *
 *   T   a number   list(T,T,...)   groups(T,DESTINATIONS) */
typedef struct strew_formula_call {
    const strew_formula *formula;
    const strew_binding *bindings;
    const strew_formula_options *options;
    /* NULL, or a count for each binding. Unless it is negative, the binding stands for groups with
     * so many destinations, and its `tensor` is the index to make them from. */
    const int64_t *destinations;
} strew_formula_call;

/* Reads and checks a line. All addresses in `*call` are NULL, and none of its own fields is. */
STREW_API strew_status strew_formula_call_parse(const char *text, strew_formula_call **call);

/* Releases what strew_formula_call_parse made, with its formula. */
STREW_API void strew_formula_call_destroy(strew_formula_call *call);

/* Checks a call and writes its line. Addresses show only as alignment.
 * Release `*text` with free(). */
STREW_API strew_status strew_formula_call_format(const strew_formula_call *call, char **text);

typedef enum strew_index_role {
    STREW_INDEX_NONE = 0,        /* it is no index, or only by way of arithmetic */
    STREW_INDEX_SOURCE = 1,      /* it is only read through */
    STREW_INDEX_DESTINATION = 2, /* it is written through, or follows `by=` */
    STREW_INDEX_OFFSETS = 3
} strew_index_role;

/* Says which values suit a bound tensor, for programs that check or make up inputs: an index names
 * one of `*count` places, and offsets divide `*count` entries. */
STREW_API strew_status strew_formula_call_range(const strew_formula_call *call, const char *name,
                                                strew_index_role *role, int64_t *count);

#endif

/* What reading and writing a call's line have in common. */
#ifndef STREW_API_TEXT_LINE_H
#define STREW_API_TEXT_LINE_H

#include "api/call/check.h"
#include "runtime/base/text.h"
#include "runtime/spelling/nearest.h"
#include "strew/call_text.h"

#define WORD_IN_PLACE "in-place"
#define WORD_GROUPS "groups"
#define WORD_ACCUMULATE "accumulate"
#define WORD_IDENTITY "identity"
#define WORD_COMBINE "combine"

/* As lines spell it: "source-index". */
struct tensor_word {
    char chars[24];
};

struct tensor_word tensor_word(int tensor);

/* Beside the flags of strew_call_format. */
enum { AS_DETERMINISTIC = 1 << 16 };

/* Release `*text` with free(). */
strew_status line_format(const struct checked_call *call, unsigned flags, char **text);

/* Alone, such a word stands for a packed tensor of the usual type. */
static inline bool word_may_stand_alone(int tensor) {
    return TENSORS[tensor].types == ONLY_I64 || tensor >= GRAD_OUT;
}

/* Cuts off the next word, or gives NULL. Spaces within brackets or quotes do not end it. */
char *word_next(char **rest);

struct owned_tensor {
    strew_tensor tensor; /* its dtype is STREW_DTYPE_NONE until it is given or derived */
    int64_t shape[STREW_MAX_RANK];
    int64_t strides[STREW_MAX_RANK];
    bool is_wanted; /* given as a word alone */
};

/* Both in the form TYPE[SHAPE]:[STRIDES]@ALIGNMENT. */
strew_status tensor_read(const char *text, struct owned_tensor *owned);
void tensor_append(struct text *text, const struct view *view);

/* As strew_options_set, for a name that may have been compared with other words already. */
strew_status option_read(strew_options *options, struct nearest *name, const char *value);

/* Appends " name=value" or " name" for each option that is not at its default. */
strew_status options_append(struct text *text, const strew_options *options);

/* Appends " name=value", unless the scalar is not given. */
void scalar_append(struct text *text, const char *name, const strew_scalar *scalar);

void quoted_append(struct text *text, const char *string);

/* From the opening quote that `word` starts with, through the closing one or to the end. */
size_t quoted_length(const char *word);

/* Replaces `word`, which may be NULL, by the text that it quotes. */
strew_status quoted_read(char *word);

#endif

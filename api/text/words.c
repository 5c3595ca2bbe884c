/* Cutting a line into words, and reading those that describe tensors. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "api/text/line.h"

static bool take(const char **text, char expected) {
    bool found = **text == expected;
    *text += found;
    return found;
}

static bool take_integer(const char **text, int64_t *value) {
    if (!isdigit((unsigned char)(*text)[**text == '-']))
        return false;
    char *end = NULL;
    errno = 0;
    *value = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0;
}

static void skip_spaces(const char **text) {
    *text += strspn(*text, " \t");
}

static bool take_list(const char **text, int64_t values[STREW_MAX_RANK], int32_t *count) {
    *count = 0;
    if (!take(text, '['))
        return false;
    for (skip_spaces(text); !take(text, ']'); skip_spaces(text)) {
        if (*count == STREW_MAX_RANK || (*count > 0 && !take(text, ',')))
            return false;
        skip_spaces(text);
        if (!take_integer(text, &values[(*count)++]))
            return false;
    }
    return true;
}

static strew_status read_layout(const char *text, struct owned_tensor *owned) {
    strew_tensor *tensor = &owned->tensor;
    tensor->shape = owned->shape;
    if (!take_list(&text, owned->shape, &tensor->rank))
        return REFUSE("the shape must be up to %d integers, as in f32[4,3]", STREW_MAX_RANK);
    if (take(&text, ':')) {
        int32_t count = 0;
        if (!take_list(&text, owned->strides, &count) || count != tensor->rank)
            return REFUSE("give one stride for each axis, as in f32[4,3]:[1,4]");
        tensor->strides = owned->strides;
    }
    if (take(&text, '@')) {
        int64_t bytes = 0;
        if (!take_integer(&text, &bytes) || bytes < 1 || bytes > UINT32_MAX)
            return REFUSE("the alignment must be a power of two, as in f32[4,3]@4");
        tensor->alignment = (uint32_t)bytes;
    }
    return *text ? REFUSE("\"%.64s\" cannot follow a tensor", text) : STREW_OK;
}

strew_status tensor_read(const char *text, struct owned_tensor *owned) {
    char type[16] = "";
    size_t length = strcspn(text, "[");
    if (length < sizeof type)
        memcpy(type, text, length);
    struct nearest nearest = {.word = type};
    for (strew_dtype dtype = STREW_BOOL; strew_dtype_name(dtype); dtype++)
        if (nearest_matches(&nearest, strew_dtype_name(dtype))) {
            owned->tensor.dtype = dtype;
            return read_layout(text + length, owned);
        }
    return REFUSE("it must start with a type such as f32, bf16 or i64, as in f32[4,3]%s",
                  nearest_hint(&nearest));
}

char *word_next(char **rest) {
    static const char spaces[] = " \t\r\n";
    char *word = *rest + strspn(*rest, spaces);
    char *end = word;
    for (int depth = 0; *end && (depth > 0 || !strchr(spaces, *end));) {
        depth += (*end == '[' || *end == '(') - (*end == ']' || *end == ')');
        end += *end == '"' ? quoted_length(end) : 1;
    }
    *rest = end + (*end != '\0');
    *end = '\0';
    return *word ? word : NULL;
}

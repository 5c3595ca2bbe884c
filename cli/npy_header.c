#include "cli/npy_header.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

/* By strew_dtype. NumPy has no bf16 or fp8. */
static const char *const type_codes[] = {
    [STREW_BOOL] = "b1", [STREW_I8] = "i1",    [STREW_I16] = "i2", [STREW_I32] = "i4",
    [STREW_I64] = "i8",  [STREW_U8] = "u1",    [STREW_U16] = "u2", [STREW_U32] = "u4",
    [STREW_U64] = "u8",  [STREW_F16] = "f2",   [STREW_F32] = "f4", [STREW_F64] = "f8",
    [STREW_C64] = "c8",  [STREW_C128] = "c16",
};

enum { TYPE_CODE_COUNT = sizeof type_codes / sizeof *type_codes, STRING_CAPACITY = 32 };

static enum outcome fail_at(const char *text, const char *expected) {
    char shown[21] = "";
    for (size_t i = 0; i + 1 < sizeof shown && text[i]; i++)
        shown[i] = isprint((unsigned char)text[i]) ? text[i] : '?';
    return FAIL("its header is damaged: expected %s at \"%s\"", expected, shown);
}

static void skip_spaces(const char **text) {
    *text += strspn(*text, " \t\r\n");
}

static bool take(const char **text, const char *token) {
    skip_spaces(text);
    size_t length = strlen(token);
    bool found = strncmp(*text, token, length) == 0;
    *text += found ? length : 0;
    return found;
}

static enum outcome take_string(const char **text, char string[STRING_CAPACITY]) {
    if (!take(text, "'") && !take(text, "\""))
        return fail_at(*text, "a string");
    char quote = (*text)[-1];
    size_t length = 0;
    for (; **text != quote; (*text)++) {
        if (!isprint((unsigned char)**text) || length == STRING_CAPACITY - 1)
            return fail_at(*text, "the end of a string");
        string[length++] = **text;
    }
    string[length] = '\0';
    (*text)++;
    return DONE;
}

static enum outcome take_type(const char **text, struct npy_header *header) {
    if (take(text, "["))
        return FAIL("it holds records; save one of their fields as an array of its own");
    char descr[STRING_CAPACITY] = "";
    TRY(take_string(text, descr));
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    header->swapped = (descr[0] == '<' || descr[0] == '>') && descr[0] != NATIVE_ORDER;
    for (int dtype = 0; dtype < TYPE_CODE_COUNT; dtype++)
        if (type_codes[dtype] && strcmp(code, type_codes[dtype]) == 0) {
            header->dtype = (strew_dtype)dtype;
            return DONE;
        }
    return FAIL("it holds %s ('%s'); save bools, integers, or floats of up to 64 bits",
                code[0] == 'O'                     ? "pickled objects"
                : code[0] == 'U' || code[0] == 'S' ? "strings"
                                                   : "an unsupported type",
                descr);
}

static enum outcome take_order(const char **text, struct npy_header *header) {
    header->fortran_order = take(text, "True");
    return header->fortran_order || take(text, "False") ? DONE : fail_at(*text, "True or False");
}

static enum outcome take_shape(const char **text, struct npy_header *header) {
    if (!take(text, "("))
        return fail_at(*text, "a shape");
    for (header->rank = 0; !take(text, ")"); header->rank++) {
        if (header->rank == STREW_MAX_RANK)
            return FAIL("it has more than %d dimensions", STREW_MAX_RANK);
        if (!isdigit((unsigned char)**text))
            return fail_at(*text, "a size");
        char *end = NULL;
        errno = 0;
        header->shape[header->rank] = strtoll(*text, &end, 10);
        if (errno)
            return FAIL("its shape is too large: a size passes 2^63");
        *text = end + (*end == 'L'); /* as Python 2 wrote long integers */
        if (!take(text, ",") && **text != ')')
            return fail_at(*text, "a comma");
    }
    return DONE;
}

static const struct {
    const char *key;
    enum outcome (*take_value)(const char **text, struct npy_header *header);
} fields[] = {{"descr", take_type}, {"fortran_order", take_order}, {"shape", take_shape}};

enum { FIELD_COUNT = sizeof fields / sizeof *fields };

static enum outcome take_field(const char **text, struct npy_header *header, bool seen[]) {
    char key[STRING_CAPACITY];
    TRY(take_string(text, key));
    if (!take(text, ":"))
        return fail_at(*text, "a colon");
    for (int i = 0; i < FIELD_COUNT; i++)
        if (strcmp(key, fields[i].key) == 0) {
            seen[i] = true;
            return fields[i].take_value(text, header);
        }
    return FAIL("its header has the unknown key '%s'", key);
}

enum outcome npy_header_parse(const char *text, struct npy_header *header) {
    bool seen[FIELD_COUNT] = {0};
    if (!take(&text, "{"))
        return fail_at(text, "a dictionary");
    while (!take(&text, "}")) {
        TRY(take_field(&text, header, seen));
        if (!take(&text, ",") && *text != '}')
            return fail_at(text, "a comma");
    }
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!seen[i])
            return FAIL("its header lacks the key '%s'", fields[i].key);
    skip_spaces(&text);
    return *text ? fail_at(text, "its end") : DONE;
}

enum outcome npy_header_format(const strew_tensor *tensor, char text[NPY_HEADER_CAPACITY]) {
    const char *code = (int)tensor->dtype < TYPE_CODE_COUNT ? type_codes[tensor->dtype] : NULL;
    if (!code)
        return FAIL("a .npy file cannot hold %s", strew_dtype_name(tensor->dtype));
    char order = strew_dtype_size(tensor->dtype) == 1 ? '|' : NATIVE_ORDER;
    bool is_fortran = tensor->strides && tensor->rank > 1 &&
                      tensor->strides[0] < tensor->strides[tensor->rank - 1];
    text += sprintf(text, "{'descr': '%c%s', 'fortran_order': %s, 'shape': (", order, code,
                    is_fortran ? "True" : "False");
    for (int axis = 0; axis < tensor->rank; axis++)
        text += sprintf(text, "%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
    sprintf(text, "%s), }", tensor->rank == 1 ? "," : "");
    return DONE;
}

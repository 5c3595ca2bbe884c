/* strew_options by name. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/text/line.h"

enum option_type { TYPE_FLAG, TYPE_I32, TYPE_I64, TYPE_SCALAR, TYPE_REDUCE, TYPE_BOUNDS };

/* In the order that lines list them. */
static const struct option {
    const char *name;
    enum option_type type;
    size_t offset;
} option_table[] = {
    {"axis", TYPE_I32, offsetof(strew_options, axis)},
    {"axis-count", TYPE_I32, offsetof(strew_options, axis_count)},
    {"batch-dims", TYPE_I32, offsetof(strew_options, batch_dims)},
    {"destinations", TYPE_I64, offsetof(strew_options, destinations)},
    {"reduce", TYPE_REDUCE, offsetof(strew_options, reduce)},
    {"exclude-self", TYPE_FLAG, offsetof(strew_options, exclude_self)},
    {"fill", TYPE_SCALAR, offsetof(strew_options, fill)},
    {"bounds", TYPE_BOUNDS, offsetof(strew_options, index.bounds)},
    {"no-negative", TYPE_FLAG, offsetof(strew_options, index.no_negative)},
    {"index-base", TYPE_I64, offsetof(strew_options, index.base)},
    {"padding", TYPE_SCALAR, offsetof(strew_options, index.padding)},
    {"source-bounds", TYPE_BOUNDS, offsetof(strew_options, source.bounds)},
    {"source-no-negative", TYPE_FLAG, offsetof(strew_options, source.no_negative)},
    {"source-base", TYPE_I64, offsetof(strew_options, source.base)},
    {"source-padding", TYPE_SCALAR, offsetof(strew_options, source.padding)},
    {"unique", TYPE_FLAG, offsetof(strew_options, unique)},
    {"sorted", TYPE_FLAG, offsetof(strew_options, sorted)},
    {"deterministic", TYPE_FLAG, offsetof(strew_options, deterministic)},
};

enum { OPTION_COUNT = sizeof option_table / sizeof *option_table };

_Static_assert(sizeof(strew_reduce) == sizeof(int32_t) && sizeof(strew_bounds) == sizeof(int32_t),
               "enumerated options are stored as int32_t");

static const char *choice_name(enum option_type type, int32_t choice) {
    return type == TYPE_REDUCE ? strew_reduce_name((strew_reduce)choice)
                               : strew_bounds_name((strew_bounds)choice);
}

static strew_status read_choice(enum option_type type, const char *value, int32_t *field) {
    struct nearest nearest = {.word = value};
    for (int32_t choice = 0; choice_name(type, choice); choice++)
        if (nearest_matches(&nearest, choice_name(type, choice))) {
            *field = choice;
            return STREW_OK;
        }
    error_set("\"%.64s\" is not one of %s", value, choice_name(type, 0));
    for (int32_t choice = 1; choice_name(type, choice); choice++)
        error_set("%s, %s", strew_last_error(), choice_name(type, choice));
    return REFUSE("%s%s", strew_last_error(), nearest_hint(&nearest));
}

static strew_status read_integer(enum option_type type, const char *value, void *field) {
    strew_dtype dtype = type == TYPE_I32 ? STREW_I32 : STREW_I64;
    strew_scalar scalar;
    TRY(strew_scalar_parse(value, &scalar));
    if (scalar.kind != STREW_SCALAR_INT)
        return REFUSE("\"%.64s\" is not an integer that %s can hold", value,
                      strew_dtype_name(dtype));
    return strew_scalar_store(scalar, dtype, field);
}

static strew_status read_value(enum option_type type, const char *value, void *field) {
    if (type == TYPE_FLAG && value)
        return REFUSE("it takes no value; give the word alone");
    if (type != TYPE_FLAG && !value)
        return REFUSE("it needs a value");
    switch (type) {
    case TYPE_FLAG:
        *(bool *)field = true;
        return STREW_OK;
    case TYPE_SCALAR:
        return strew_scalar_parse(value, field);
    case TYPE_I32:
    case TYPE_I64:
        return read_integer(type, value, field);
    default:
        return read_choice(type, value, field);
    }
}

/* A struct's size is a multiple of 8, so only a scalar can lie across its end. */
static bool option_fits(const struct option *option, size_t size) {
    return option->offset + (option->type == TYPE_SCALAR ? sizeof(strew_scalar) : 1) <= size;
}

strew_status option_read(strew_options *options, struct nearest *name, const char *value) {
    for (const struct option *option = option_table; option < option_table + OPTION_COUNT; option++)
        if (nearest_matches(name, option->name)) {
            if (!option_fits(option, options->size))
                return REFUSE("%s is newer than the header that gave strew_options its size",
                              option->name);
            strew_status status = read_value(option->type, value, (char *)options + option->offset);
            return status ? FAIL(status, "%s: %s", option->name, strew_last_error()) : STREW_OK;
        }
    return REFUSE("\"%.64s\" is not an option%s", name->word,
                  *nearest_hint(name) ? nearest_hint(name)
                                      : "; those are words such as axis=1, reduce=sum or unique");
}

strew_status strew_options_set(strew_options *options, const char *name, const char *value) {
    REQUIRE(options);
    REQUIRE(name);
    TRY(sized_check("strew_options", &options->size, sizeof *options));
    return option_read(options, &(struct nearest){.word = name}, value);
}

void scalar_append(struct text *text, const char *name, const strew_scalar *scalar) {
    if (scalar->kind == STREW_SCALAR_NONE)
        return;
    text_append(text, " %s=", name);
    if (scalar->kind == STREW_SCALAR_INT)
        text_append(text, "%" PRId64, (int64_t)scalar->integer);
    else if (scalar->kind == STREW_SCALAR_UINT)
        text_append(text, "%" PRIu64, scalar->integer);
    else
        text_append_real(text, scalar->real, false);
    if (scalar->kind == STREW_SCALAR_COMPLEX) {
        text_append_real(text, scalar->imag, true);
        text_append(text, "j");
    }
}

static strew_status append_option(struct text *text, const struct option *option,
                                  const void *field) {
    if (option->type == TYPE_SCALAR) {
        scalar_append(text, option->name, field);
        return STREW_OK;
    }
    int64_t value = option->type == TYPE_FLAG  ? *(const bool *)field
                    : option->type == TYPE_I64 ? *(const int64_t *)field
                                               : *(const int32_t *)field;
    if (value == 0)
        return STREW_OK;
    text_append(text, " %s", option->name);
    if (option->type == TYPE_I32 || option->type == TYPE_I64)
        text_append(text, "=%" PRId64, value);
    else if (option->type != TYPE_FLAG)
        text_append(text, "=%s", choice_name(option->type, (int32_t)value));
    return STREW_OK;
}

strew_status options_append(struct text *text, const strew_options *options) {
    for (const struct option *option = option_table; option < option_table + OPTION_COUNT; option++)
        TRY(append_option(text, option, (const char *)options + option->offset));
    return STREW_OK;
}

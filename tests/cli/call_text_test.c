#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "strew.h"

static strew_call *parse(const char *line) {
    strew_call *call = NULL;
    cr_assert_eq(strew_call_parse(line, &call, NULL), STREW_OK, "%s", strew_last_error());
    return call;
}

static void expect_format(const strew_call *call, unsigned flags, const char *expected) {
    char *text = NULL;
    cr_assert_eq(strew_call_format(call, flags, &text), STREW_OK, "%s", strew_last_error());
    cr_expect_str_eq(text, expected, "got: %s", text);
    free(text);
}

static void expect_spelling(const char *line, const char *expected) {
    strew_call *call = NULL;
    unsigned flags = 0;
    cr_assert_eq(strew_call_parse(line, &call, &flags), STREW_OK, "%s", strew_last_error());
    expect_format(call, flags, expected);
    free(call);
}

Test(call_text, derives_the_updates_and_out_of_a_scatter) {
    strew_call *call = parse("scatter data=f16[5,7,3] index=i64[2,4] axis=1 reduce=sum");
    cr_expect_eq(call->op, STREW_SCATTER);
    cr_expect_eq(call->options->reduce, STREW_SUM);
    cr_expect_neq(call->out, call->data);
    cr_expect_arr_eq(call->out->shape, ((int64_t[]){5, 7, 3}), 3 * sizeof(int64_t));
    cr_expect_eq(call->updates->dtype, STREW_F16);
    cr_assert_eq(call->updates->rank, 4);
    cr_expect_arr_eq(call->updates->shape, ((int64_t[]){5, 2, 4, 3}), 4 * sizeof(int64_t));
    cr_expect_null(call->updates->data);
    free(call);
}

Test(call_text, spells_softmax_and_backward_calls) {
    const char *const usual[] = {
        "softmax index=i64[9] updates=f16[9,2] destinations=4 groups",
        "log-softmax out=f32[9] updates=f16[9] offsets=i32[5] grad-out grad-updates=f64[9]",
        "logsumexp out=f32[4,2] index=i64[9] fill=-inf",
        "scatter-elements out=f32[4] index=i64[2] updates=f32[3] grad-out grad-updates accumulate",
    };
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
        expect_spelling(usual[i], usual[i]);
    expect_spelling("gather grad-data=f32[3] data=f32[3] index=i64[2]",
                    "gather data=f32[3] index=i64[2] grad-out grad-data");
    expect_spelling("logsumexp out=f32[4] index=i64[9] destinations=4",
                    "logsumexp out=f32[4] index=i64[9]");
}

Test(call_text, a_corner_is_spelled_like_the_view_that_it_is) {
    expect_spelling("scatter-elements out=i8[4,3] index=i32[2,1] updates=i8[3,3]",
                    "scatter-elements out=i8[4,3] index=i32[2,1] updates=i8[2,1]:[3,0]");
}

Test(call_text, out_alone_means_no_data) {
    strew_call *call = parse("scatter out=f32[5] index=i64[2]");
    cr_expect_null(call->data);
    free(call);
}

Test(call_text, in_place_shares_one_descriptor) {
    strew_call *call = parse("scatter data=f32[5] index=i64[2] in-place");
    cr_expect_eq(call->data, call->out);
    free(call);
}

Test(call_text, reads_strides_and_alignment) {
    strew_call *call = parse("gather data=f32[4,3]:[-1,4]@8 index=i32[]");
    cr_expect_arr_eq(call->data->strides, ((int64_t[]){-1, 4}), 2 * sizeof(int64_t));
    cr_expect_eq(call->data->alignment, 8);
    cr_expect_eq(call->out->rank, 1);
    free(call);
}

Test(call_text, reads_every_option_into_its_field) {
    strew_call *call = parse("scatter-elements out=f32[2,3,4] index=i64[2,9] axis=-2 axis-count=2 "
                             "reduce=max exclude-self fill=-inf bounds=wrap no-negative "
                             "index-base=5 padding=-1 unique sorted deterministic");
    const strew_options *options = call->options;
    cr_expect(options->axis == -2 && options->axis_count == 2 && options->reduce == STREW_MAX);
    cr_expect(options->exclude_self && options->unique && options->sorted);
    cr_expect(options->deterministic && options->index.no_negative);
    cr_expect(options->fill.kind == STREW_SCALAR_FLOAT && options->fill.real == -INFINITY);
    cr_expect(options->index.bounds == STREW_BOUNDS_WRAP && options->index.base == 5);
    cr_expect_eq(options->index.padding.integer, UINT64_MAX);
    free(call);
}

Test(call_text, reads_the_source_rules_into_their_fields) {
    static const char line[] =
        "scatter out=f32[4] index=i8[6] updates=f32[9] source-index=u8[6] "
        "source-bounds=wrap source-no-negative source-base=2 source-padding=7";
    strew_call *call = parse(line);
    const strew_index_rules *rules = &call->options->source;
    cr_expect(rules->bounds == STREW_BOUNDS_WRAP && rules->no_negative);
    cr_expect(rules->base == 2 && rules->padding.integer == 7);
    expect_format(call, 0, line);
    free(call);
}

Test(call_text, derives_arg_and_count) {
    strew_call *call = parse("scatter out=f32[5,7,3] index=i64[2] axis=1 arg count");
    cr_expect_arr_eq(call->options->arg->shape, ((int64_t[]){5, 7, 3}), 3 * sizeof(int64_t));
    cr_expect(call->options->count->rank == 1 && call->options->count->shape[0] == 7);
    free(call);
}

Test(call_text, reads_a_reducer) {
    strew_call *call =
        parse("scatter combine=\"a\\\\ \\\"b\\\"\\r\\n\\t\n]\" out=i32[4] index=i8[6] "
              "identity=-1 reduce=custom");
    const strew_reducer *reducer = call->options->reducer;
    cr_expect_str_eq(reducer->source, "a\\ \"b\"\r\n\t\n]");
    cr_expect_eq(reducer->identity.integer, UINT64_MAX);
    expect_format(call, 0,
                  "scatter out=i32[4] index=i8[6] reduce=custom identity=-1 "
                  "combine=\"a\\\\ \\\"b\\\"\\r\\n\\t\\n]\"");
    free(call);
}

Test(call_text, usual_lines_come_back_unchanged) {
    static const char *const lines[] = {
        "scatter data=f32[1048576,64] index=i64[8388608] reduce=sum",
        "scatter out=bf16[9,4] index=i32[5] updates=bf16[5,4]:[0,0] reduce=mean groups",
        "scatter-nd data=f16[8,4,2] index=i64[8,3,1] batch-dims=1 unique in-place",
        "scatter-elements out=u8[4,4]:[1,4] data=u8[4,4]@1 index=u16[2,4] axis=1 exclude-self",
        "gather data=f64[3] index=u64[2] fill=0.1 bounds=skip padding=18446744073709551615",
        "gather data=f64[3] index=i8[] fill=0.30000000000000004 index-base=-7",
        "gather data=f32[3] index=i8[0] fill=-0.0 no-negative deterministic",
        "gather-elements data=c64[3,2] index=i8[5] axis-count=2 fill=1.0-infj",
        "gather out=f32[2] data=bf16[3] index=i8[2]",
        "scatter data=f8e4m3[3] index=i8[2] updates=f32[2] in-place",
        "scatter out=f16[4,8] updates=f16[9,8] offsets=i32[5] reduce=mean",
        "scatter out=f16[4,8] updates=f16[9,8] offsets=i32[5] source-index=i64[30] weights=f32[30]",
        "scatter out=f32[4] index=i8[6] updates=f32[6] source-index=u8[6] count groups",
        "scatter-nd out=f32[4,3,2] index=i8[6,2] arg count=i64[4,3]:[1,4] reduce=max",
        "scatter out=f32[4] index=i8[6] reduce=custom identity=-inf",
        "scatter out=u8[4] index=i8[6] reduce=custom groups identity=0 combine=\"a[ \\\" \\n#\"",
    };
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        expect_spelling(lines[i], lines[i]);
}

Test(call_text, equivalent_lines_get_one_spelling) {
    expect_spelling("  gather\taxis=-1 index=i64[2] out=f32[4,2]@64 data=f32[4, 3]:[3,1] "
                    "axis-count=1 bounds=error\r\n",
                    "gather data=f32[4,3] index=i64[2] axis=1");
    expect_spelling("scatter in-place index=i64[2] out=f32[4]",
                    "scatter data=f32[4] index=i64[2] in-place");
}

Test(call_text, addresses_show_as_alignment_and_as_in_place) {
    _Alignas(16) float values[8];
    strew_tensor out = {values + 1, STREW_F32, 1, (int64_t[]){4}, NULL, 0, {0}};
    strew_tensor data = out;
    strew_tensor index = {.dtype = STREW_I32, .rank = 0};
    strew_tensor updates = {.dtype = STREW_F32, .rank = 0};
    expect_format(&(strew_call){STREW_SCATTER, &out, &data, &index, &updates, NULL}, 0,
                  "scatter data=f32[4]@4 index=i32[] in-place");
}

Test(call_text, real_groups_show_as_their_index) {
    strew_runtime *runtime = NULL;
    strew_stream *stream = NULL;
    strew_groups *groups = NULL;
    strew_tensor index = {.data = (int64_t[]){1, 0}, STREW_I64, 1, (int64_t[]){2}};
    cr_assert_eq(strew_runtime_create("cpu", NULL, &runtime), STREW_OK);
    cr_assert_eq(strew_stream_create(runtime, &stream), STREW_OK);
    cr_assert_eq(strew_groups_create(stream, &index, 3, NULL, &groups), STREW_OK);

    strew_call *call = parse("scatter out=f32[3] index=i64[2]");
    call->index = NULL;
    call->options = &STREW_OPTIONS(.groups = groups);
    expect_format(call, 0, "scatter out=f32[3] index=i32[2] groups");
    free(call);
    strew_groups_destroy(groups);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
}

Test(call_text, refusals_name_the_cause) {
    static const char *const cases[][2] = {
        {"", "starts with gather"},
        {"take data=f32[3]", "not \"take\""},
        {"gather data=f32[3]", "give index="},
        {"gather index=i64[3]", "give data="},
        {"scatter index=i64[3]", "or out="},
        {"gather data=float[3] index=i64[3]", "data=float[3]: it must start with a type"},
        {"gather data=f32[3,] index=i64[3]", "the shape"},
        {"gather data=f32[99999999999999999999] index=i64[3]", "the shape"},
        {"gather data=f32[-3] index=i64[3]", "negative size -3"},
        {"gather data=f32[3]:[1,1] index=i64[3]", "one stride for each axis"},
        {"gather data=f32[3]@12 index=i64[3]", "power of two"},
        {"gather data=f32[3]x index=i64[3]", "\"x\" cannot follow"},
        {"gather data=f32[3] index=i64[3] out=f32[4]", "it must be [3]"},
        {"gather data=f32[3] index=i64[3] axis=0 axis=0", "axis is given twice"},
        {"gather data=f32[3] index=i64[3] axis=1.5", "axis: \"1.5\" is not an integer"},
        {"gather data=f32[3] index=i64[3] axis=4294967296", "cannot hold 4294967296"},
        {"gather data=f32[3] index=i64[3] axis", "needs a value"},
        {"gather data=f32[3] index=i64[3] unique=1", "takes no value"},
        {"gather data=f32[3] index=i64[3] fast", "\"fast\" is not an option"},
        {"gahter data=f32[3] index=i64[3]", "the nearest is \"gather\""},
        {"gather data=fp32[3] index=i64[3]", "the nearest is \"f32\""},
        {"gather data=f32[3] indx=i64[3]", "the nearest is \"index\""},
        {"gather data=f32[3] index=i64[3] paddng=1", "the nearest is \"padding\""},
        {"gather data=f32[3] index=i64[3] bounds=CLAMP", "the nearest is \"clamp\""},
        {"scatter out=f32[3] index=i64[3] in_place", "the nearest is \"in-place\""},
        {"scatter out=f32[3] index=i64[3] reduce=amax", "the nearest is \"max\""},
        {"gather data=f32[3] index=i64[3] in-place", "for scatters"},
        {"scatter out=f32[3] index=i64[3] reduce=add", "assign, sum, prod, mean, min, max"},
        {"scatter out=f32[3] data=f32[3] index=i64[3] in-place", "just one"},
        {"scatter-nd out=f32[3] index=i64[3,1] groups", "\"scatter\" and for softmax"},
        {"softmax out=f32[3] index=i64[3] destinations=2", "give updates="},
        {"softmax updates=f32[3] index=i64[3] destinations=2 in-place", "for scatters"},
        {"scatter out=f32[3] index=i64[3] destinations=3", "destinations"},
        {"gather data=f32[3] index=i64[3] grad-updates", "grad-updates is given without updates"},
        {"gather data=f32[3] index=i64[3] accumulate", "no gradient is asked for"},
        {"scatter out=f32[3] index=i64[3] groups", "cannot be used here"},
        {"scatter out=f32[3] offsets=i64[4]", "give updates="},
        {"scatter out=f32[3] updates=f32[5] offsets=i64[4] groups", "give index="},
        {"scatter out=f32[3] index=i64[3] weights", "weights=: it must start with a type"},
        {"scatter out=f32[3] index=i64[3] source-padding=0", "there is no source_index"},
        {"scatter out=f32[3] index=i64[3] reduce=sum arg", "arg needs a winner"},
        {"gather data=f32[3] index=i64[3] count", "are for scatters"},
        {"scatter out=f32[3] index=i64[3] reduce=custom", "goes with identity=X"},
        {"scatter out=f32[3] index=i64[3] identity=0", "reduce=custom goes with"},
        {"scatter out=f32[3] index=i64[3] reduce=custom combine=\"\"", "has no identity"},
        {"scatter out=f32[3] index=i64[3] reduce=custom identity", "identity: "},
        {"scatter out=f32[3] index=i64[3] combine", "double quotes"},
        {"scatter out=f32[3] index=i64[3] combine=\"a b\\", "closing quote is missing"},
        {"scatter out=f32[3] index=i64[3] combine=\"\\q\"", "\\q is no escape"},
        {"scatter out=f32[3] index=i64[3] combine=\"a\"b", "cannot follow its closing quote"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        strew_call *call = NULL;
        cr_expect_eq(strew_call_parse(cases[i][0], &call, NULL), STREW_ERROR_ARGUMENT, "%s",
                     cases[i][0]);
        cr_expect(strstr(strew_last_error(), cases[i][1]), "%s: %s", cases[i][0],
                  strew_last_error());
        cr_expect_null(call);
    }
}

Test(call_text, a_refused_option_keeps_its_value) {
    strew_options options = STREW_OPTIONS(.axis = 3);
    cr_expect_eq(strew_options_set(&options, "axis", "1e99"), STREW_ERROR_ARGUMENT);
    cr_expect_eq(options.axis, 3);
}

/* A formula's call as a line. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "strew.h"

#define ASSERT_OK(call) cr_assert_eq(call, STREW_OK, "%s", strew_last_error())
#define SUM "\"out = sum(x, by=i)\" out=f32[9,4] x=f32[50,4] "

static void expect_line(const strew_formula_call *call, const char *expected) {
    char *text = NULL;
    ASSERT_OK(strew_formula_call_format(call, &text));
    cr_expect_str_eq(text, expected);
    free(text);
}

static void expect_respelt(const char *line, const char *expected) {
    strew_formula_call *call = NULL;
    ASSERT_OK(strew_formula_call_parse(line, &call));
    expect_line(call, expected);
    strew_formula_call_destroy(call);
}

Test(formula_text, a_line_reads_back_as_itself) {
    const char *lines[] = {
        "formula " SUM "i=i64[50]",
        "formula bounds=skip no-negative index-base=1 padding=-1 unique sorted deterministic " SUM
        "i=i32[50]:[-2]@4",
        "formula " SUM "i=groups(i32[50],9)",
        "formula \"a = t[w, 0] # \\\"t\\\"\\n\\tb = a\" t=list(f16[5],f16[7]@2) w=u8[3] b=f16[3]",
        "formula \"a = t[0, 1]\" a=f32[] t=list(f32[5])",
        "formula \"bounds = sorted * n + k\" bounds=f32[2] sorted=-inf n=3 k=3.0",
    };
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        expect_respelt(lines[i], lines[i]);
}

Test(formula_text, equivalent_lines_have_one_spelling) {
    expect_respelt(" formula sorted bounds=error \"\\n out = sum(x, by=i)\\n\" "
                   "i=groups( i64[ 50 ], 9)  x=f32[50,4]:[4,1]@64 out=f32[9, 4]\n",
                   "formula sorted " SUM "i=groups(i64[50],9)");
}

Test(formula_text, a_program_s_call_shows_its_groups_and_no_stray_names) {
    strew_runtime *runtime = NULL;
    strew_stream *stream = NULL;
    strew_groups *groups = NULL;
    strew_formula *formula = NULL;
    _Alignas(16) int16_t ids[60] = {0};
    ASSERT_OK(strew_runtime_create("cpu", NULL, &runtime));
    ASSERT_OK(strew_stream_create(runtime, &stream));
    ASSERT_OK(strew_groups_create(stream, &STREW_TENSOR(ids, STREW_I16, 60), 9, NULL, &groups));
    ASSERT_OK(strew_groups_rebuild(stream, groups, &STREW_TENSOR(ids, STREW_I16, 50)));
    ASSERT_OK(strew_formula_create("out = sum(x, by=i)", &formula));
    const strew_binding *bindings =
        STREW_BIND({"i", .groups = groups}, {"stray", .number = strew_int(1)},
                   {"x", .tensor = &STREW_TENSOR(NULL, STREW_F32, 50, 4)},
                   {"out", .tensor = &STREW_TENSOR(NULL, STREW_F32, 9, 4)});
    expect_line(&(strew_formula_call){formula, .bindings = bindings},
                "formula " SUM "i=groups(i16[50],9)");
    strew_formula_destroy(formula);
    strew_groups_destroy(groups);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
}

Test(formula_text, a_faulty_line_names_its_cause) {
    const char *cases[][2] = {
        {"gather", "must start with the word formula"},
        {"formula", "double quotes"},
        {"formula out = x", "double quotes"},
        {"formula \"out = x", "closing quote"},
        {"formula \"out = +\"", "formula 1:8: "},
        {"formula sortd " SUM, "the nearest is \"sorted\""},
        {"formula axis=1 " SUM, "not an option of a formula"},
        {"formula bounds=warp " SUM, "the nearest is \"wrap\""},
        {"formula " SUM "i=i64[50] deterministic", "options go before"},
        {"formula " SUM "j=i64[50]", "no name \"j\""},
        {"formula " SUM "x=1", "x is given twice"},
        {"formula " SUM "i", "i: give a number, or a tensor"},
        {"formula " SUM "i=int[50]", "i: it must start with a type"},
        {"formula " SUM "i=list(i64[50],)", "i: it must start with a type"},
        {"formula " SUM "i=groups(i64[50])", "count of destinations"},
        {"formula " SUM "i=groups(i64[50],-9)", "count of destinations"},
        {"formula " SUM "i=groups(f32[50],9)", "f32"},
        {"formula " SUM "i=i64[49]", "49"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        strew_formula_call *call = NULL;
        cr_expect_eq(strew_formula_call_parse(cases[i][0], &call), STREW_ERROR_ARGUMENT, "%s",
                     cases[i][0]);
        cr_expect(strstr(strew_last_error(), cases[i][1]), "%s: %s", cases[i][0],
                  strew_last_error());
        cr_expect_null(call);
    }
}

Test(formula_text, ranges_follow_from_how_a_name_is_used) {
    const struct {
        const char *name;
        strew_index_role role;
        int64_t count;
    } cases[] = {
        {"i", STREW_INDEX_SOURCE, 7},      {"j", STREW_INDEX_SOURCE, 5},
        {"k", STREW_INDEX_DESTINATION, 9}, {"w", STREW_INDEX_DESTINATION, 3},
        {"o", STREW_INDEX_OFFSETS, 50},    {"c", STREW_INDEX_NONE, 0},
        {"x", STREW_INDEX_NONE, 0},
    };
    strew_formula_call *call = NULL;
    ASSERT_OK(strew_formula_call_parse(
        "formula \"v = x[i, j] + x[c + 1, 0]; a = sum(v, by=k); b[w] = v; d = max(v, offsets=o)\" "
        "x=f32[7,5] i=i64[50] j=i8[50] c=i64[50] k=i32[50] w=i32[50] o=i32[5] a=f32[9] b=f32[3] "
        "d=f32[4]",
        &call));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        strew_index_role role = STREW_INDEX_NONE;
        int64_t count = -1;
        ASSERT_OK(strew_formula_call_range(call, cases[i].name, &role, &count));
        cr_expect(role == cases[i].role && count == cases[i].count, "%s", cases[i].name);
    }
    strew_formula_call_destroy(call);
}

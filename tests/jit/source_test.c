/* What NVRTC is given, and what a kernel's key covers. */
#include <stdio.h>

#include "tests/jit/fixture.h"

JIT_SUITE(source);

Test(source, defines_come_before_the_template) {
    cr_assert_eq(build("first", "ELEMENT=f32  SIZE=(1<<2) PLAIN EMPTY="), STREW_OK);
    ASSERT_HAS(code, "\n#define ELEMENT f32\n#define SIZE (1<<2)\n#define PLAIN 1\n#define EMPTY \n"
                     "#define KERNEL strew_first\n#include \"first.cu\"\n");
}

Test(source, only_reachable_templates_are_given) {
    cr_assert_eq(build("first", ""), STREW_OK);
    ASSERT_HAS(code, "header deep.h");
    cr_assert_eq(build("second", ""), STREW_OK);
    cr_assert_not(strstr(code, "header deep.h"));
}

Test(source, an_edit_recompiles_only_the_kernels_that_reach_it) {
    cr_assert(first_compiles() && build("second", "") == STREW_OK);
    file_save_text("templates/deep.h", "int edited;\n");
    cr_assert_eq(build("second", ""), STREW_OK);
    cr_assert_eq(compiles(), 2);
    cr_assert(first_compiles());
    ASSERT_HAS(code, "int edited;");
}

Test(source, the_key_covers_defines_options_and_target) {
    cr_assert(first_compiles() && !first_compiles());
    cr_assert(build("first", "RANK=3") == STREW_OK && compiles() == 2);
    set("nvrtc_options", "-lineinfo  -DX=1");
    cr_assert(first_compiles());
    ASSERT_HAS(code, "option -lineinfo\noption -DX=1\n");
    target.sm = 80;
    cr_assert(first_compiles());
}

Test(source, the_key_covers_no_path) {
    cr_assert(first_compiles());
    size_t size;
    char *library = file_load(echo_path(13), &size);
    file_save("copy.so", library, size);
    free(library);
    cr_assert(rename("templates", "moved") == 0 && rename("cache", "elsewhere") == 0);
    set("template_dir", "moved");
    set("cache_dir", "elsewhere");
    set("nvrtc_library", "./copy.so");
    cr_assert_not(first_compiles());
}

Test(source, built_in_templates_serve_unless_a_file_overrides_them) {
    file_save_text("templates/second.cu", "#include \"base/primitives.cuh\"\n");
    cr_assert_eq(build("second", ""), STREW_OK);
    ASSERT_HAS(code, "__syncthreads");
    file_save_text("templates/base/primitives.cuh", "\xef\xbb\xbfint mine;\r\n");
    cr_assert_eq(build("second", ""), STREW_OK);
    ASSERT_HAS(code, "header base/primitives.cuh\nint mine;");
}

Test(source, a_missing_template_or_folder_is_named) {
    cr_assert_eq(build("third", ""), STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "third.cu");
    set("template_dir", "mistyped");
    cr_assert_eq(build("first", ""), STREW_ERROR_IO);
    ASSERT_HAS(strew_last_error(), "mistyped");
}

Test(source, a_dump_is_one_file_that_holds_each_template_once) {
    cr_assert(first_compiles());
    set("dump_dir", "dumps");
    cr_assert_not(first_compiles());
    char *dump = file_load(files_match("dumps/first-*.cu").first, NULL);
    ASSERT_HAS(dump, "#define RANK 2\n#define KERNEL strew_first\n// ---- first.cu\n"
                     "// ---- common.cuh\n// ---- deep.h\nint deep;\n// ---- end of deep.h\n"
                     "int common;\n// ---- end of common.cuh\nint first;\n");
    free(dump);
}

Test(source, a_failed_dump_is_only_a_warning) {
    set("dump_dir", "templates/first.cu");
    cr_assert(first_compiles());
    ASSERT_HAS(logged, "cannot write");
}

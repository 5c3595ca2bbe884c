/* Finding NVRTC, and what it is asked to make. */
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/jit/nvrtc/locate.h"
#include "tests/jit/fixture.h"

JIT_SUITE(compiler);

Test(compiler, options_follow_the_version) {
    cr_assert(first_compiles());
    ASSERT_HAS(code, "option --gpu-architecture=sm_90\noption -std=c++17\noption -default-device\n"
                     "option --fmad=false\noption --modify-stack-limit=false\n");
    cr_assert(strstr(code, "--no-cache") && strstr(code, "--minimal"));
    set("nvrtc_library", echo_path(12));
    cr_assert(first_compiles());
    cr_assert_not(strstr(code, "--no-cache") || strstr(code, "--minimal"));
}

Test(compiler, an_unknown_card_gets_its_generations_cubin) {
    target.sm = 89;
    cr_assert(first_compiles());
    ASSERT_HAS(code, "architecture=sm_86");
}

Test(compiler, embedded_chips_share_no_cubins_with_other_cards) {
    static const struct {
        int sm;
        const char *code;
    } cards[] = {{87, "=sm_87"}, {88, "=compute_86"}, {103, "=sm_100"}, {110, "=compute_100"}};
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++) {
        target.sm = cards[i].sm;
        cr_assert(first_compiles());
        ASSERT_HAS(code, cards[i].code);
    }
    set("cache_only", "on");
    target.sm = 89;
    cr_assert_eq(build("first", "RANK=2"), STREW_ERROR_NOT_CACHED);
}

Test(compiler, defines_that_were_cut_short_are_refused) {
    char defines[sizeof((struct kernel_spec *)0)->defines + 1] = "";
    memset(defines, 'A', sizeof defines - 1);
    cr_assert_eq(build("first", defines), STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "too many defines");
}

Test(compiler, an_unknown_generation_gets_ptx_with_its_terminator) {
    set("nvrtc_library", echo_path(12));
    target.sm = 120;
    struct jit *jit;
    struct kernel_image image;
    cr_assert(build("first", "") == STREW_OK && jit_create(&counters, &jit) == STREW_OK);
    cr_assert_eq(
        jit_build(jit, &settings, target, mode, &(struct kernel_spec){.name = "first"}, 1, &image),
        STREW_OK);
    cr_assert(image.from_cache);
    cr_assert_eq(strnlen(image.bytes, image.size) + 1, image.size);
    ASSERT_HAS((char *)image.bytes, "architecture=compute_90");
    free(image.bytes);
    jit_destroy(jit);
}

Test(compiler, ptx_for_an_older_driver_is_refused_with_both_versions) {
    target = (struct jit_target){130, 13000};
    cr_assert_eq(build("first", ""), STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "CUDA 13.0");
    ASSERT_HAS(strew_last_error(), "NVRTC 13.2");
}

Test(compiler, a_cubin_needs_a_driver_of_the_same_major_version) {
    target.driver_version = 12080;
    cr_assert_eq(build("first", ""), STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "CUDA 12.8");
    target.driver_version = 13000;
    cr_assert(first_compiles());
}

Test(compiler, targets_beyond_its_range_are_refused) {
    const struct jit_target targets[] = {{70, 13020}, {990, 0}};
    for (int i = 0; i < 2; i++) {
        target = targets[i];
        cr_assert_eq(build("first", ""), STREW_ERROR_COMPILER);
        ASSERT_HAS(strew_last_error(), i ? "use a newer NVRTC" : "use an older NVRTC");
    }
}

Test(compiler, a_failure_gives_its_log_and_stores_nothing) {
    const struct kernel_spec specs[] = {{"second", .defines = ""},
                                        {"first", .defines = "ECHO_FAIL=1"}};
    cr_assert_eq(build_all(specs, 2), STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "first ECHO_FAIL=1 for sm_90");
    ASSERT_HAS(strew_last_error(), "the echo refuses");
    cr_assert_eq(build("first", "ECHO_NOTHING=1"), STREW_ERROR_COMPILER);
    cr_assert_eq(files_match(ENTRIES).count, 1);
}

Test(compiler, the_locale_is_put_back) {
    cr_assert(setlocale(LC_ALL, "C.UTF-8"));
    cr_assert_eq(build("first", "ECHO_IN_C_LOCALE=1"), STREW_OK);
    cr_assert_str_eq(setlocale(LC_ALL, NULL), "C.UTF-8");
}

Test(compiler, a_path_that_is_set_is_the_only_one_tried) {
    file_save_text("text.so", "not a library");
    const char *const paths[] = {"./absent.so", "./text.so", "libabsent.so", "libm.so.6"};
    for (int i = 0; i < 4; i++) {
        set("nvrtc_library", paths[i]);
        cr_assert_eq(build("first", ""), STREW_ERROR_COMPILER);
        ASSERT_HAS(strew_last_error(), paths[i]);
    }
}

Test(compiler, a_bare_name_is_looked_for_under_cuda_home) {
    cr_assert(mkdir("lib64", 0700) == 0 && symlink(echo_path(12), "lib64/libmine.so") == 0);
    setenv("CUDA_HOME", sandbox_path(""), 1);
    set("nvrtc_library", "libmine.so");
    cr_assert(first_compiles());
    ASSERT_HAS(code, "nvrtc 12");
}

/* The machine may have NVRTCs of its own, so the names are checked and not the folders. */
Test(compiler, the_search_prefers_a_version_that_the_driver_follows) {
    cr_assert(mkdir("lib", 0700) == 0 && symlink(echo_path(12), "lib/libnvrtc.so.12") == 0);
    setenv("CUDA_HOME", sandbox_path(""), 1);
    struct nvrtc_file file;
    cr_assert_eq(nvrtc_locate("", 12040, &file), STREW_OK);
    ASSERT_HAS(file.path, "/libnvrtc.so.12");
}

/* When a cached kernel serves, and when it is compiled again. */
#include <dlfcn.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/jit/fixture.h"

JIT_SUITE(reuse);

static bool first_compiles_in_child(int unused) {
    (void)unused;
    return first_compiles();
}

Test(reuse, a_warm_start_does_not_load_nvrtc) {
    cr_assert(child_succeeded(child_start(first_compiles_in_child, 0)));
    cr_assert_not(first_compiles());
    cr_assert_null(dlopen(echo_path(13), RTLD_LAZY | RTLD_NOLOAD));
    cr_assert_eq(build("second", ""), STREW_OK);
    cr_assert_not_null(dlopen(echo_path(13), RTLD_LAZY | RTLD_NOLOAD));
}

/* Over NFS, a file that was just renamed may not be visible yet. */
Test(reuse, a_fresh_entry_is_not_read_back) {
    int watch = inotify_init1(IN_NONBLOCK);
    cr_assert(mkdir("cache", 0700) == 0 && inotify_add_watch(watch, "cache", IN_OPEN) >= 0);
    for (int turn = 0; turn < 2; turn++) {
        cr_assert_eq(first_compiles(), turn == 0);
        char opened[4096];
        ssize_t size = read(watch, opened, sizeof opened);
        cr_assert_gt(size, 0);
        cr_assert_eq(memmem(opened, (size_t)size, ".strew", sizeof ".strew") != NULL, turn == 1);
    }
    close(watch);
}

Test(reuse, a_damaged_entry_is_compiled_again_replaced_and_counted) {
    cr_assert(first_compiles());
    file_save_text(files_match(ENTRIES).first, "");
    cr_assert(first_compiles() && !first_compiles());
    ASSERT_HAS(logged, "too short");
    cr_assert_eq(counters.values[COUNTER_COMPILES], 2);
    cr_assert_eq(counters.values[COUNTER_CACHE_MISSES], 2);
    cr_assert_eq(counters.values[COUNTER_CACHE_STORES], 2);
    cr_assert_eq(counters.values[COUNTER_CACHE_HITS], 1);
    cr_assert_eq(counters.values[COUNTER_CACHE_DAMAGED], 1);
}

Test(reuse, an_upgrade_refreshes_the_cache_and_two_versions_share_it) {
    for (int turn = 0; turn < 4; turn++) {
        set("nvrtc_library", echo_path(12 + turn % 2));
        cr_assert_eq(first_compiles(), turn < 2);
        ASSERT_HAS(code, turn % 2 ? "nvrtc 13" : "nvrtc 12");
    }
}

Test(reuse, a_read_only_folder_serves_any_compiler) {
    set("nvrtc_library", echo_path(12));
    target.driver_version = 0;
    cr_assert(first_compiles());
    set("nvrtc_library", echo_path(13));
    set("cache_read_dirs", "cache");
    set("cache_dir", "other");
    target.driver_version = 13020;
    cr_assert_not(first_compiles());
    cr_assert_eq(files_match("other").count, 0);
}

Test(reuse, with_no_working_nvrtc_any_compilers_entry_serves) {
    cr_assert(first_compiles());
    file_save_text("broken.so", "not a library");
    set("nvrtc_library", "./broken.so");
    cr_assert_not(first_compiles());
    set("nvrtc_library", "./absent.so");
    cr_assert_not(first_compiles());
    cr_assert_eq(build("second", ""), STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "second for sm_90 is not cached");
}

Test(reuse, code_too_new_for_the_driver_is_passed_over) {
    cr_assert(first_compiles());
    set("nvrtc_library", echo_path(12));
    cr_assert(first_compiles());
    set("cache_only", "on");
    target.driver_version = 12000;
    cr_assert_not(first_compiles());
    ASSERT_HAS(code, "nvrtc 12");
}

Test(reuse, without_a_compiler_an_earlier_card_of_the_generation_serves) {
    target.sm = 86;
    cr_assert(first_compiles());
    set("cache_only", "on");
    target.sm = 89;
    cr_assert_not(first_compiles());
    for (target.sm = 80; target.sm <= 90; target.sm += 10)
        cr_assert_eq(build("first", "RANK=2"), STREW_ERROR_NOT_CACHED);
}

Test(reuse, cache_only_names_the_missing_kernel) {
    cr_assert(first_compiles());
    set("cache_only", "on");
    const struct kernel_spec specs[] = {{"first", .defines = "RANK=2"},
                                        {"first", .defines = "RANK=3"}};
    cr_assert_eq(build_all(specs, 2), STREW_ERROR_NOT_CACHED);
    ASSERT_HAS(strew_last_error(), "first RANK=3 for sm_90 is not cached, and cache_only");
    cr_assert_eq(compiles(), 1);
}

Test(reuse, a_refused_image_is_replaced) {
    cr_assert(first_compiles());
    mode = JIT_RECOMPILE;
    cr_assert(first_compiles());
    cr_assert(counters.values[COUNTER_CACHE_STORES] == 2 && files_match(ENTRIES).count == 1);
    set("cache_only", "on");
    cr_assert_eq(build("first", "RANK=2"), STREW_ERROR_NOT_CACHED);
}

Test(reuse, a_cache_that_is_off_is_neither_read_nor_written) {
    cr_assert(first_compiles());
    set("cache_read_dirs", "cache");
    set("cache", "off");
    cr_assert(first_compiles());
    cr_assert_eq(counters.values[COUNTER_CACHE_STORES], 1);
}

Test(reuse, an_unusable_folder_costs_a_compile_a_counter_and_a_log_line) {
    cr_assert(first_compiles() && chmod("cache", 0777) == 0);
    cr_assert(first_compiles());
    cr_assert_gt(counters.values[COUNTER_CACHE_ERRORS], 0);
    ASSERT_HAS(logged, "anyone may write to it");
}

Test(reuse, the_default_folder_is_private_and_a_named_one_is_not) {
    cr_assert(first_compiles());
    cr_assert_eq(file_mode("cache"), 0755);
    settings_default_cache_dir(settings.cache_dir);
    cr_assert(first_compiles());
    cr_assert_eq(file_mode(".cache/strew"), 0700);
}

Test(reuse, no_home_costs_a_compile) {
    unsetenv("HOME");
    settings_default_cache_dir(settings.cache_dir);
    cr_assert(first_compiles() && first_compiles());
}

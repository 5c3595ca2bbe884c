/* What only the real NVRTC can show. */
#include <stdio.h>

#include "tests/jit/fixture.h"

static void real_start(void) {
    const char *named = getenv("STREW_NVRTC_LIBRARY");
    char library[PATH_MAX];
    snprintf(library, sizeof library, "%s", named ? named : "");
    fixture_start();
    set("nvrtc_library", library);
    target.driver_version = 0;
}

TestSuite(real, .init = real_start, .fini = sandbox_leave);

Test(real, products_round_before_they_are_added) {
    file_save_text("templates/real.cu",
                   "#include \"primitives.cuh\"\n"
                   "f32 sum(const f32 *x) { return x[0] * x[1] + x[2]; }\n"
                   "extern \"C\" __global__ void KERNEL(f32 *x) { *x = sum(x); }\n");
    target = (struct jit_target){990, 99000}; /* PTX can be read */
    cr_assert_eq(build("real", ""), STREW_OK, "%s", strew_last_error());
    cr_assert(strstr(code, "strew_real") && strstr(code, "mul.rn.f32") && !strstr(code, "fma."));
    target = (struct jit_target){90, 0};
    cr_assert_eq(build("real", ""), STREW_OK, "%s", strew_last_error());
    cr_assert_eq(memcmp(code, "\177ELF", 4), 0);
}

Test(real, a_file_in_the_working_folder_is_not_included) {
    file_save_text("templates/real.cu", "\n#include \"stray.h\"\n");
    file_save_text("stray.h", "extern \"C\" __global__ void KERNEL() {}\n");
    cr_assert_eq(build("real", ""), STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "real.cu(2)");
}

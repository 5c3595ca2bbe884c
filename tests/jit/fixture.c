#include "tests/jit/fixture.h"

#include <sys/stat.h>

#include "runtime/settings/table.h"
#include "tests/support/require.h"

struct settings settings;
struct counters counters;
struct jit_target target = {90, 13020};
enum jit_mode mode = JIT_CACHED_OR_COMPILE;
char code[16384];
char logged[8192];

void set(const char *name, const char *value) {
    const struct setting *setting;
    REQUIRE_OK(setting_find(name, &setting));
    REQUIRE_OK(setting_parse(setting, value, NULL, &settings));
}

const char *echo_path(int major) {
    return sandbox_data_path(major == 12 ? "tests/jit/libecho12.so" : "tests/jit/libecho13.so");
}

static void line_keep(void *user, strew_log_level level, const char *line) {
    (void)user, (void)level;
    size_t length = strlen(logged);
    snprintf(logged + length, sizeof logged - length, "%s\n", line);
}

void fixture_start(void) {
    sandbox_enter();
    REQUIRE(mkdir("templates", 0700) == 0, "%m");
    file_save_text("templates/first.cu", "#include \"common.cuh\"\nint first;\n");
    file_save_text("templates/common.cuh",
                   "#pragma once\n  #  include \"deep.h\" // why\nint common;\n");
    file_save_text("templates/deep.h", "#include \"common.cuh\"\nint deep;\n");
    file_save_text("templates/second.cu", "// #include \"deep.h\"\nint second;\n");
    settings_default(&settings);
    settings.hooks.log = line_keep;
    set("log", "warning");
    set("cache_dir", "cache");
    set("cache_wait_ms", "100000");
    set("template_dir", "templates");
    set("nvrtc_library", echo_path(13));
}

strew_status build_all(const struct kernel_spec *specs, size_t count) {
    struct jit *jit;
    struct kernel_image *images = require_memory(count, sizeof *images);
    REQUIRE_OK(jit_create(&counters, &jit));
    strew_status status = jit_build(jit, &settings, target, mode, specs, count, images);
    for (size_t i = 0; i < count; i++) {
        REQUIRE((images[i].bytes != NULL) == (status == STREW_OK), "image %zu", i);
        if (images[i].bytes)
            snprintf(code, sizeof code, "%s", (const char *)images[i].bytes);
        free(images[i].bytes);
    }
    free(images);
    jit_destroy(jit);
    return status;
}

strew_status build(const char *name, const char *defines) {
    struct kernel_spec spec = {.name = name};
    snprintf(spec.defines, sizeof spec.defines, "%s", defines);
    return build_all(&spec, 1);
}

size_t compiles(void) {
    return files_match("compiles").bytes;
}

bool first_compiles(void) {
    size_t before = compiles();
    REQUIRE_OK(build("first", "RANK=2"));
    return compiles() > before;
}

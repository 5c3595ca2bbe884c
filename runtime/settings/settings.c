#include "runtime/settings/settings.h"

#include <string.h>

#include "runtime/base/error.h"
#include "runtime/settings/table.h"
#include "runtime/spelling/nearest.h"

#define SETTING(field, kind, default_value, ...)                                                   \
    {                                                                                              \
        .name = #field, .offset = offsetof(struct settings, field),                                \
        .size = sizeof(((struct settings *)0)->field), .type = SETTING_##kind,                     \
        .initial = (default_value), .help = __VA_ARGS__                                            \
    }

const struct setting settings_table[] = {
    SETTING(log, LEVEL, "off", "What to log: off, warning, info or debug.", .live = true),
    SETTING(nvtx, FLAG, "off", "Show calls that have a label as ranges in a profiler.",
            .live = true),
    SETTING(deterministic, FLAG, "off", "Give every call the same bits on every run.",
            .live = true),
    SETTING(check_pointers, FLAG, "on", "Refuse memory that the GPU cannot reach.", .live = true),
    SETTING(scratch_limit, BYTES, "0", "The most scratch memory that one call may take; 0 for any.",
            .live = true),
    SETTING(strategy, WORD, "", "Force this GPU strategy.", .live = true),
    SETTING(block_threads, COUNT, "0", "Force this many threads in a GPU block; 0 to choose.",
            .live = true, .most = 1024, .multiple = 32),
    SETTING(wide_offsets, FLAG, "off", "Use 64-bit offsets even where 32 bits would do.",
            .live = true),
    SETTING(cooperative_launch, FLAG, "on",
            "Let a GPU launch wait for room for all its blocks, to save launches.", .live = true),
    SETTING(cpu_strategy, WORD, "", "Force this CPU strategy.", .live = true),
    SETTING(cpu_threads, COUNT, "0", "Threads of the CPU back end; 0 for all in the affinity mask.",
            .live = true, .most = 4096),
    SETTING(cpu_always_split, FLAG, "off",
            "Split even the smallest call among all threads, as a test.", .live = true),
    SETTING(cpu_huge_pages, FLAG, "on", "Ask for huge pages for a large CPU output that is new.",
            .live = true),
    SETTING(cache, FLAG, "on", "Keep compiled kernels on disk, and look for them there."),
    SETTING(cache_dir, PATH, "", "The cache's writable folder; empty for none."),
    SETTING(cache_read_dirs, FOLDERS, "", "Folders searched before cache_dir and never written."),
    SETTING(cache_max_bytes, BYTES, "1GiB", "The most bytes in cache_dir; 0 for any.",
            .live = true),
    SETTING(cache_max_entries, COUNT, "100000", "The most entries in cache_dir; 0 for any.",
            .live = true),
    SETTING(cache_wait_ms, COUNT, "30000",
            "How long to wait for another process's compile before repeating it.", .live = true,
            .most = 3600000),
    SETTING(cache_only, FLAG, "off", "Fail instead of compiling a kernel that is not cached.",
            .live = true),
    SETTING(compile_threads, COUNT, "0", "Kernels compiled at once; 0 for one on each processor.",
            .live = true, .most = 4096),
    SETTING(cuda_library, LIBRARY, "", "The CUDA driver to open; empty for the system's."),
    SETTING(nvrtc_library, LIBRARY, "", "The NVRTC to open; empty to search for one."),
    SETTING(nvrtc_options, OPTIONS, "", "More options for NVRTC, of those that keep arithmetic."),
    SETTING(template_dir, PATH, "", "A folder whose files override the built-in templates."),
    SETTING(dump_dir, PATH, "", "A folder that receives the source of every kernel used.",
            .live = true),
    SETTING(manifest_file, PATH, "",
            "A file that receives every problem planned, for strew compile.", .live = true),
};

const size_t settings_count = sizeof settings_table / sizeof *settings_table;

void settings_default_cache_dir(char path[PATH_MAX]) {
    settings_xdg_path("XDG_CACHE_HOME", ".cache", "strew", path);
}

void settings_default(struct settings *settings) {
    *settings = (struct settings){0};
    for (size_t i = 0; i < settings_count; i++)
        (void)setting_parse(&settings_table[i], settings_table[i].initial, NULL, settings);
    settings_default_cache_dir(settings->cache_dir);
}

enum { NAME_SIZE = 64 };

static void name_normalise(const char *name, char normal[NAME_SIZE]) {
    size_t i = 0;
    for (; name[i] && i + 1 < NAME_SIZE; i++) {
        bool upper = name[i] >= 'A' && name[i] <= 'Z'; /* tolower() would follow the locale */
        normal[i] = (char)(strchr("- ", name[i]) ? '_' : upper ? name[i] - 'A' + 'a' : name[i]);
    }
    normal[i] = '\0';
}

strew_status setting_find(const char *name, const struct setting **setting) {
    char normal[NAME_SIZE];
    name_normalise(name, normal);
    struct nearest nearest = {.word = normal};
    for (*setting = settings_table; *setting < settings_table + settings_count; ++*setting)
        if (nearest_matches(&nearest, (*setting)->name))
            return STREW_OK;
    return FAIL(STREW_ERROR_SETTING, "unknown setting \"%.100s\"%s", name,
                *nearest_hint(&nearest) ? nearest_hint(&nearest) : "; `strew config` lists them");
}

strew_status settings_change(struct settings *settings, const char *name, const char *value) {
    if (!name || !value)
        return FAIL(STREW_ERROR_ARGUMENT, "a setting's %s is NULL", name ? "value" : "name");
    const struct setting *setting;
    TRY(setting_find(name, &setting));
    if (!setting->live)
        return FAIL(STREW_ERROR_SETTING,
                    "%s is fixed once a runtime exists; set it in the config of a new one",
                    setting->name);
    return setting_parse(setting, value, NULL, settings);
}

const char *strew_setting_name(size_t i) {
    return i < settings_count ? settings_table[i].name : NULL;
}

const char *strew_setting_help(size_t i) {
    return i < settings_count ? settings_table[i].help : NULL;
}

/* The real NVRTC compiles every template for every target, without a warning.
 *
 * A grid of problems gives thousands of specs. Of those, few are picked that still show every
 * trait: each template with each target, reduction and width, and each type with each reduction.
 * With STREW_TEST_LONG=1 every target shows them all by itself. */
#include <criterion/criterion.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/cuda/catalog.h"
#include "tests/support/folder.h"
#include "tests/support/lowered.h"
#include "tests/support/require.h"
#include "tests/support/rig.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct {
    const char *name, *text;
} FILES[] = {
#include "kernel_templates/embedded.inc"
};

/* Each follows "OPERATION data=TYPE". Together they must reach every template. */
static const struct {
    const char *op, *rest;
} SHAPES[] = {
    {"gather", "[100,64] index=i64[5000]"},
    {"gather-elements", "[50,100] index=u8[50,70] axis=1"},
    {"gather-nd", "[9,10,11,3] index=i16[500,3]"},
    {"scatter", "[100,64] index=i64[500]"},
    {"scatter", "[100] index=i32[1000000] exclude-self"},
    {"scatter", "[2000000000,2] index=u64[5000] unique"},
    {"scatter-elements", "[50,100] index=u16[50,70] axis=1"},
    {"scatter-nd", "[9,20,11,4]:[2000,1,20,220]@8 index=u32[500,2] unique exclude-self"},
    {"scatter-nd", "[9,4] index=i8[5000,0]"},
};

struct target {
    int sm;
    struct device *device;
    struct catalog catalog;
    size_t picked; /* these come first in the catalog */
};

static struct settings settings;
static struct counters counters;
static bool shown[1 << 22]; /* by the hash of a trait */

static void add_shape(struct catalog *catalog, size_t shape, strew_dtype dtype) {
    bool is_gather = SHAPES[shape].op[0] == 'g';
    for (strew_reduce reduce = 0; reduce <= (is_gather ? STREW_ASSIGN : STREW_MAX); reduce++) {
        struct problem problem;
        if (lowered_from(&problem, "%s data=%s%s reduce=%s", SHAPES[shape].op,
                         strew_dtype_name(dtype), SHAPES[shape].rest, strew_reduce_name(reduce)))
            REQUIRE_OK(catalog_add_serving(catalog, &problem));
        else /* other types lack some reductions */
            cr_assert_neq(dtype, STREW_F32, "%s", strew_last_error());
    }
}

static void target_open(struct target *target, int sm) {
    *target = (struct target){.sm = sm};
    REQUIRE_OK(cuda_target_create(sm, &settings, &counters, &target->device));
    target->catalog = (struct catalog){.device = target->device, .settings = &settings};
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        settings.wide_offsets = is_wide;
        for (size_t shape = 0; shape < COUNT(SHAPES); shape++)
            for (strew_dtype dtype = STREW_BOOL; strew_dtype_name(dtype); dtype++)
                add_shape(&target->catalog, shape, dtype);
    }
}

static uint64_t hash_define(const struct kernel_spec *spec, const char *name, uint64_t seed) {
    const char *define = strstr(spec->defines, name);
    return define ? XXH3_64bits_withSeed(define, strcspn(define, " "), seed) : 0;
}

static int count_new_traits(const struct kernel_spec *spec, int sm, bool marks) {
    uint64_t template = XXH3_64bits(spec->name, strlen(spec->name));
    uint64_t traits[] = {
        template + sm,
        hash_define(spec, "REDUCE=", template),
        hash_define(spec, "OFFSET_BITS=", template),
        hash_define(spec, "KEY=", template),
        hash_define(spec, "SPLIT=", template),
        hash_define(spec, "ELEMENT=", hash_define(spec, "REDUCE=", 0)),
        hash_define(spec, "WORD=", 0),
        hash_define(spec, "LANES=", 0),
        hash_define(spec, "INDEX=", 0),
        hash_define(spec, "COMPONENTS=", 0),
        /* Atomics are what differs most between architectures. */
        strstr(spec->name, "atomic") ? hash_define(spec, "ELEMENT=", sm >= 90) : 0,
    };
    int count = 0;
    for (size_t i = 0; i < COUNT(traits); i++) {
        count += traits[i] && !shown[traits[i] % COUNT(shown)];
        shown[traits[i] % COUNT(shown)] |= marks;
    }
    return count;
}

/* Picks the spec with the most new traits, if any has one. */
static bool pick_best(struct target *target) {
    struct kernel_spec *specs = target->catalog.specs;
    size_t best = 0;
    int most = 0;
    for (size_t i = target->picked; i < target->catalog.count; i++) {
        int count = count_new_traits(&specs[i], target->sm, false);
        if (count > most) {
            most = count;
            best = i;
        }
    }
    if (most == 0)
        return false;
    struct kernel_spec spec = specs[best];
    count_new_traits(&spec, target->sm, true);
    specs[best] = specs[target->picked];
    specs[target->picked++] = spec;
    return true;
}

static void expect_every_template(const struct target *target) {
    for (size_t file = 0; file < COUNT(FILES); file++) {
        bool is_missed = strcmp(strrchr(FILES[file].name, '.'), ".cu") == 0;
        for (size_t i = 0; i < target->picked && is_missed; i++) {
            char name[64];
            (void)snprintf(name, sizeof name, "%s.cu", target->catalog.specs[i].name);
            is_missed = strcmp(name, FILES[file].name) != 0;
        }
        cr_expect_not(is_missed, "no problem reaches %s on sm_%d; add one to SHAPES",
                      FILES[file].name, target->sm);
    }
}

static void target_compile_and_close(struct target *target) {
    target->catalog.count = target->picked;
    cr_expect_eq(catalog_compile(&target->catalog, NULL, NULL), STREW_OK, "%s", strew_last_error());
    catalog_release(&target->catalog);
    target->device->backend->device_destroy(target->device);
}

static void note_remark(void *remarks, strew_log_level level, const char *line) {
    if (level == STREW_LOG_WARNING || strncmp(line, "compiled ", strlen("compiled ")) != 0) {
        (void)fprintf(stderr, "%s\n", line);
        ++*(atomic_int *)remarks;
    }
}

/* The targets take turns in picking, and so share the traits between them. */
static void compile_cover(const int *sms, size_t count) {
    struct target *targets = require_memory(count, sizeof *targets);
    memset(shown, 0, sizeof shown);
    for (size_t i = 0; i < count; i++)
        target_open(&targets[i], sms[i]);
    for (size_t turn = 0, passes = 0; passes < count; turn++)
        passes = pick_best(&targets[turn % count]) ? 0 : passes + 1;
    for (size_t i = 0; i < count; i++) {
        expect_every_template(&targets[i]);
        target_compile_and_close(&targets[i]);
    }
    free(targets);
}

Test(templates, compile_for_every_target_without_a_warning) {
    static const int usual[] = {75, 80, 90, 120};
    static const int all[] = {75, 80, 86, 87, 89, 90, 100, 103, 120, 121};
    const char *library = getenv("STREW_NVRTC_LIBRARY");
    atomic_int remarks = 0;
    settings_default(&settings);
    (void)snprintf(settings.nvrtc_library, PATH_MAX, "%s", library ? library : "");
    folder_create(settings.cache_dir);
    settings.log = STREW_LOG_INFO;
    settings.hooks = (struct hooks){.log = note_remark, .log_user = &remarks};

    if (rig_switch_is_on("STREW_TEST_LONG"))
        for (size_t i = 0; i < COUNT(all); i++)
            compile_cover(&all[i], 1);
    else
        compile_cover(usual, COUNT(usual));
    folder_remove(settings.cache_dir);
    cr_expect_eq(remarks, 0);
    printf("%d kernels compiled\n", (int)counters.values[COUNTER_COMPILES]);
}

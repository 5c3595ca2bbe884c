/* The real NVRTC compiles every template for every target, without a warning.
 *
 * A grid of problems gives thousands of specs. Of those, few are picked that still show every
 * trait: each template with each target, reduction and width, and each type with each reduction.
 * Each piece of code that FORMULAS generate is a trait too.
 * With STREW_TEST_LONG=1 every target shows them all by itself. */
#include <criterion/criterion.h>
#include <string.h>
#include <xxhash.h>

#include "api/deploy/kernels.h"
#include "tests/support/folder.h"
#include "tests/support/require.h"
#include "tests/support/rig.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct {
    const char *name, *text;
} FILES[] = {
#include "kernel_templates/embedded.inc"
};

/* Together they must reach every template. TYPE and REDUCE stand for each that the line allows. */
static const char *const PROBLEMS[] = {
    "gather data=TYPE[100,64] index=i64[5000]",
    "gather-elements data=TYPE[50,100] index=u8[50,70] axis=1",
    "gather-nd data=TYPE[9,10,11,3] index=i16[500,3]",
    "scatter data=TYPE[100,64] index=i64[500] REDUCE",
    "scatter data=TYPE[100] index=i32[1000000] exclude-self REDUCE",
    "scatter data=TYPE[2000000000,2] index=u64[5000] unique REDUCE",
    "scatter-elements data=TYPE[50,100] index=u16[50,70] axis=1 REDUCE",
    "scatter-nd data=TYPE[9,20,11,4]:[2000,1,20,220]@8 index=u32[500,2] unique exclude-self REDUCE",
    "scatter-nd data=TYPE[9,4] index=i8[5000,0] REDUCE",
    "scatter data=TYPE[100,8] index=i64[500] unique CUSTOM",
    "gather out=TYPE[500,8] data=f64[100,8] index=i64[500]",
    "gather out=f32[500,8] data=TYPE[100,8] index=i64[500]",
    "scatter out=f16[100,8] index=i64[500] updates=TYPE[500,8] unique REDUCE",
    "scatter out=TYPE[100,8] index=i64[500] arg count REDUCE",
    "scatter out=TYPE[100] index=i64[5000] arg REDUCE",
    "scatter out=f32[100,8] index=i64[500] weights=TYPE[500,8] groups REDUCE",
    "scatter out=f16[100,8] offsets=i32[101] updates=f16[70,8] source-index=i64[500] REDUCE",
    "scatter out=f32[9] offsets=u8[10] updates=bf16[7] source-index=u16[99] weights=f64[99] CUSTOM",
    "scatter out=f32[9] updates=f32[9] index=i8[MANY] source-index=i64[MANY] weights=TYPE[MANY]",
    "scatter out=TYPE[2000,8] index=i64[5000] deterministic reduce=sum",
    "scatter out=f16[9000] index=i64[20000000] groups deterministic REDUCE",
    "scatter out=bf16[9000] index=i64[90000] REDUCE",
    "scatter-elements data=TYPE[50,100] index=u16[50,70] axis=1 deterministic reduce=mean",
    "scatter out=f16[9] index=i32[9000000] updates=TYPE[9000000] deterministic reduce=sum",
    "scatter out=f32[9000,1024] index=i64[90000] deterministic reduce=sum",
    "scatter out=f32[9000] index=i64[9000000] reduce=sum",
    "scatter-elements out=f32[500,70000] index=i32[500,70000] axis=1 REDUCE",
    "gather data=f16[100,602] index=i64[5000]",
    "scatter out=u8[2000000000,0] index=i64[512] groups",
    "log-softmax updates=bf16[50,8] index=i64[50] destinations=9 groups grad-updates",
    "scatter data=bf16[100,8] index=i64[500] weights=f32[500] grad-data grad-weights REDUCE",
};

#define ON_NUMBERS                                                                                 \
    "y = where(a < b, a + b, a - b) * -a + a // b + a % b + a ** b + (a == b) + (a != b) + "       \
    "(a <= b) + (a > b) + (a >= b) + abs(a) + floor(a) + round(a) + minimum(a, b) + "              \
    "maximum(a, b) + clip(a, 1, b) + relu(a) + "
#define ON_INTEGERS "(a & b) + (a | b) + (a ^ b) + ~a + (a << b) + (a >> b) + arange(len(a))"
#define ON_FLOATS                                                                                  \
    "a / b + leaky_relu(a, b) + sqrt(a) + rsqrt(a) + exp(a) + log(a) + log1p(a) + tanh(a) + "      \
    "sigmoid(a) + erf(a) + sin(a) + cos(a)"

/* clang-format off */
#define EACH_TYPE(X) \
    X(bool) X(i8) X(i16) X(i32) X(i64) X(u8) X(u16) X(u32) X(u64) \
    X(f16) X(bf16) X(f32) X(f64) X(f8e4m3) X(f8e5m2)
/* clang-format on */
#define ADD_A_CAST(type) "y_" #type " += " #type "(x);"
#define BIND_A_TARGET(type) " y_" #type "=" #type "[9,64]"

/* Together they have every operation on every type that it takes, and every kind of term.
 * Each pass also has a general form, with 64-bit offsets and no vectors. */
static const char *const FORMULAS[] = {
    "formula \"" ON_NUMBERS ON_INTEGERS "\" y=i64[99] a=i64[99] b=i64[99]",
    "formula \"" ON_NUMBERS ON_FLOATS "\" y=f32[99] a=f32[99] b=f32[99]",
    "formula \"" ON_NUMBERS ON_FLOATS "\" y=f64[99] a=f64[99] b=f64[99]",
    "formula \"" EACH_TYPE(ADD_A_CAST) "\" x=f32[9,64]" EACH_TYPE(BIND_A_TARGET),
    /* Rows, and a loop along another axis. */
    "formula \"y = sum(x, axis=1) + prod(x, axis=1) + max(n, axis=1) - min(d, axis=1)\" "
    "y=f32[99] x=bf16[99,64] n=i32[99,64] d=f64[99,64]",
    "formula \"y = mean(x[i], axis=1, where=(i > k)[..., None])\" "
    "y=f16[9,20] x=f16[50,20] i=u64[9,5] k=3",
    /* Groups and their runs: by an index, in pieces of an odd row, by offsets, and just one. */
    "formula \"y = sum(relu(x[i]) * k, by=j); z = max(x[i], by=j)\" "
    "y=f32[9,64] z=f32[9,64] x=f32[9,64] i=i64[500] j=i32[500] k=0.5",
    "formula bounds=wrap index-base=1 \"y = prod(x[i], by=g) + min(n, by=g)\" "
    "y=f64[9,101] x=f64[9,101] n=i8[500,101] i=u8[500] g=groups(i64[500],9)",
    "formula bounds=clamp \"y = argmax(x[i], offsets=o)\" y=i64[9] x=f32[9] i=i16[500] o=u32[10]",
    "formula deterministic \"y = sum(x * x, axis=0)\" y=f32[8] x=f32[5000,8]",
    /* Atomics, lists of tables, and a length from `unique`. */
    "formula \"y[i] += x * x; n[i] -= i\" y=f64[9] n=i64[9] x=f32[500] i=i64[500]",
    "formula bounds=skip padding=0 \"y = t[w, i]\" "
    "y=f32[50,8] t=list(f16[5,8],f16[7,8]) w=u8[50] i=i64[50]",
    "formula \"r = unique(i); y[r] -= sum(x, by=i, size=len(y))[r]; u = r\" "
    "y=f32[900,8] x=f32[500,8] i=i64[500] u=i64[99]",
};

enum { MOST_TRAITS = 32 };

struct candidate {
    struct kernel_spec spec;
    int trait_count;
    uint32_t traits[MOST_TRAITS]; /* positions in `shown` */
};

struct target {
    int sm;
    struct device *device;
    struct catalog catalog;
    struct candidate *candidates;
    size_t candidate_count;
};

static struct settings settings;
static struct counters counters;
static bool shown[1 << 22];
static strew_call *kept[1024]; /* those whose reducers the catalogs point to */
static size_t kept_count;

static bool take(const char **text, const char *word) {
    bool is_there = strncmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

static void spell(const char *pattern, strew_dtype dtype, strew_reduce reduce, FILE *line) {
    while (*pattern) {
        if (take(&pattern, "TYPE"))
            (void)fputs(strew_dtype_name(dtype), line);
        else if (take(&pattern, "REDUCE"))
            (void)fprintf(line, "reduce=%s", strew_reduce_name(reduce));
        else if (take(&pattern, "MANY"))
            (void)fputs("40000000", line);
        else if (take(&pattern, "CUSTOM"))
            (void)fputs(
                "reduce=custom identity=0 combine=\"T combine(T a, T b) { return a + b; }\"", line);
        else
            (void)fputc(*pattern++, line);
    }
}

/* False if the line is refused. */
static bool add_line(struct target *targets, size_t count, const char *line) {
    strew_call *call = NULL;
    unsigned flags = 0;
    if (strew_call_parse(line, &call, &flags) != STREW_OK)
        return false;
    for (size_t i = 0; i < 2 * count; i++) {
        settings.wide_offsets = i % 2;
        REQUIRE_OK(catalog_add_call(&targets[i / 2].catalog, call, flags, catalog_add_serving));
    }
    REQUIRE(kept_count < COUNT(kept), "too many reducers");
    if (call->options->reducer)
        kept[kept_count++] = call;
    else
        free(call);
    return true;
}

static void add_pattern(struct target *targets, size_t count, const char *pattern) {
    strew_dtype last_dtype = strstr(pattern, "TYPE") ? STREW_F8E5M2 : STREW_BOOL;
    strew_reduce last_reduce = strstr(pattern, "REDUCE") ? STREW_MAX : STREW_ASSIGN;
    bool is_added = false;
    for (strew_dtype dtype = STREW_BOOL; dtype <= last_dtype; dtype++)
        for (strew_reduce reduce = STREW_ASSIGN; reduce <= last_reduce; reduce++) {
            char line[512];
            FILE *file = fmemopen(line, sizeof line, "w");
            spell(pattern, dtype, reduce, file);
            (void)fclose(file);
            is_added |= add_line(targets, count, line);
        }
    cr_assert(is_added, "%s: %s", pattern, strew_last_error());
}

static void add_formula(struct target *targets, size_t count, const char *line) {
    strew_formula_call *call = NULL;
    cr_assert_eq(strew_formula_call_parse(line, &call), STREW_OK, "%s: %s", line,
                 strew_last_error());
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(catalog_add_formula(&targets[i].catalog, call, catalog_add_serving));
    strew_formula_call_destroy(call);
}

static uint64_t hash_word(const char *word, uint64_t seed) {
    return word ? XXH3_64bits_withSeed(word, strcspn(word, " "), seed) : 0;
}

static bool is_one_of(const char *define, const char *names) {
    char name[64];
    (void)snprintf(name, sizeof name, " %.*s ", (int)strcspn(define, "="), define);
    return strstr(names, name) != NULL;
}

static void add_trait(struct candidate *candidate, uint64_t hash) {
    REQUIRE(candidate->trait_count < MOST_TRAITS, "%s", candidate->spec.defines);
    candidate->traits[candidate->trait_count++] = hash % COUNT(shown);
}

/* A define must show in each template that takes it, unless shared headers alone read it. */
static struct candidate candidate_of(const struct kernel_spec *spec, int sm) {
    static const char in_headers[] =
        " WORD LANES INDEX COMPONENTS INPUT SOURCE_TYPE WEIGHTS_TYPE FORMULA ";
    static const char plain[] = " ELEMENT INPUT_WORD THREADS RANK ENTRY_RANK DESTINATION_RANK "
                                "SLICE_RANK PLACE_RANK REDUCER IDENTITY STILL DATA_TYPE ARG_TYPE "
                                "ARRIVALS_TYPE OFFSETS_TYPE WORDS RESIDENT ";
    struct candidate candidate = {*spec, 0, {0}};
    uint64_t template = hash_word(spec->name, 0);
    const char *element = strstr(spec->defines, "ELEMENT=");
    add_trait(&candidate, template + sm);
    add_trait(&candidate, hash_word(element, hash_word(strstr(spec->defines, "REDUCE="), 0)));
    if (strstr(spec->name, "atomic")) /* atomics are what differs most between architectures */
        add_trait(&candidate, hash_word(element, template + (sm >= 90)));
    for (const char *define = spec->defines; *define; define += strspn(define, " ")) {
        if (!is_one_of(define, plain))
            add_trait(&candidate, hash_word(define, is_one_of(define, in_headers) ? 0 : template));
        define += strcspn(define, " ");
    }
    return candidate;
}

/* Empties the catalog, which then takes the picks. */
static void list_candidates(struct target *target) {
    target->candidate_count = target->catalog.count;
    target->candidates = require_memory(target->candidate_count, sizeof *target->candidates);
    for (size_t i = 0; i < target->candidate_count; i++)
        target->candidates[i] = candidate_of(&target->catalog.specs[i], target->sm);
    target->catalog.count = 0;
}

/* Picks the spec with the most new traits, if any has one. */
static bool pick_best(struct target *target) {
    const struct candidate *best = NULL;
    int most = 0;
    for (size_t i = 0; i < target->candidate_count; i++) {
        const struct candidate *candidate = &target->candidates[i];
        int count = 0;
        for (int k = 0; k < candidate->trait_count; k++)
            count += !shown[candidate->traits[k]];
        if (count > most) {
            most = count;
            best = candidate;
        }
    }
    if (!best)
        return false;
    for (int k = 0; k < best->trait_count; k++)
        shown[best->traits[k]] = true;
    target->catalog.specs[target->catalog.count++] = best->spec;
    return true;
}

static void expect_every_template(const struct target *target) {
    for (size_t file = 0; file < COUNT(FILES); file++) {
        bool is_missed = strcmp(strrchr(FILES[file].name, '.'), ".cu") == 0;
        for (size_t i = 0; i < target->catalog.count && is_missed; i++) {
            char name[64];
            (void)snprintf(name, sizeof name, "%s.cu", target->catalog.specs[i].name);
            is_missed = strcmp(name, FILES[file].name) != 0;
        }
        cr_expect_not(is_missed, "no problem reaches %s on sm_%d; add one to PROBLEMS or FORMULAS",
                      FILES[file].name, target->sm);
    }
}

static void target_compile_and_close(struct target *target) {
    cr_expect_eq(catalog_compile(&target->catalog, NULL, NULL), STREW_OK, "%s", strew_last_error());
    for (size_t i = 0; i < target->candidate_count; i++)
        free((char *)target->candidates[i].spec.formula);
    target->catalog.count = 0; /* the picks only borrowed their code */
    catalog_release(&target->catalog);
    free(target->candidates);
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
    for (size_t i = 0; i < count; i++) {
        targets[i].sm = sms[i];
        REQUIRE_OK(cuda_target_create(sms[i], &counters, &targets[i].device));
        targets[i].catalog = (struct catalog){.device = targets[i].device, .settings = &settings};
    }
    for (size_t i = 0; i < COUNT(PROBLEMS); i++)
        add_pattern(targets, count, PROBLEMS[i]);
    for (size_t i = 0; i < COUNT(FORMULAS); i++)
        add_formula(targets, count, FORMULAS[i]);
    for (size_t i = 0; i < count; i++)
        list_candidates(&targets[i]);
    for (size_t turn = 0, passes = 0; passes < count; turn++)
        passes = pick_best(&targets[turn % count]) ? 0 : passes + 1;
    for (size_t i = 0; i < count; i++) {
        expect_every_template(&targets[i]);
        target_compile_and_close(&targets[i]);
    }
    free(targets);
    while (kept_count > 0)
        free(kept[--kept_count]);
}

/* How many of the rising architectures this NVRTC compiles for. Every version knows sm_90. */
static size_t count_known(const int *sms, size_t count) {
    struct jit *jit = NULL;
    REQUIRE_OK(jit_create(&counters, &jit));
    while (sms[count - 1] > 90 &&
           !jit_can_compile(jit, &settings, (struct jit_target){sms[count - 1], 0}))
        count--;
    jit_destroy(jit);
    return count;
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
        for (size_t i = 0; i < count_known(all, COUNT(all)); i++)
            compile_cover(&all[i], 1);
    else
        compile_cover(usual, count_known(usual, COUNT(usual)));
    folder_remove(settings.cache_dir);
    cr_expect_eq(remarks, 0);
    printf("%d kernels compiled\n", (int)counters.values[COUNTER_COMPILES]);
}

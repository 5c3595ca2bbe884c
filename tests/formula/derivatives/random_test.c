/* The derivatives of random formulas. The switches are those of ../random/suite.h, but for the
 * case. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <string.h>

#include "tests/formula/derivatives/differences.h"
#include "tests/support/require.h"

/* On the host driver each kernel costs a run of the C++ compiler. */
#define CASES (DEVICE == RIG_CPU ? 150 : DEVICE == RIG_HOST ? 1 : 6)

enum { MAX_FAILURES = 3, ENOUGH_TO_JUDGE = 100 };

/* Differences could not see past a rounding. */
static const char *without_rounding(const char *text) {
    static const char *const casts[] = {"bf16(", "f16(", "f32(", "f8e4m3(", "f8e5m2("};
    for (size_t i = 0; i < sizeof casts / sizeof *casts; i++)
        for (const char *cast = NULL; (cast = strstr(text, casts[i]));)
            text = arena_print("%.*sf64(%s", (int)(cast - text), text, cast + strlen(casts[i]));
    return text;
}

static bool passes(struct examiner *examiner, const struct profile *profile, uint64_t seed,
                   int number) {
    examiner->rng = rng_fork(rng_fork((struct rng){seed}, profile->theme), number);
    examiner->failure = NULL;
    const struct trial *trial = trial_create(profile, rng_fork(examiner->rng, 0));
    const struct state *state = state_of_trial(trial, &examiner->rng);
    strew_formula *formula = NULL;
    REQUIRE_OK(strew_formula_create(without_rounding(trial->text), &formula));
    examine_derivatives(examiner, formula, state, 1);
    examine_batch(examiner, formula, state);
    strew_formula_destroy(formula);
    if (examiner->failure) {
        (void)fprintf(stderr, "\nformula %d of %s, with the seed %" PRIu64 "\n", number,
                      profile->name, seed);
        trial_describe(trial, stderr);
        (void)fprintf(stderr, "  failed: %s\n", examiner->failure);
    }
    arena_clear();
    return !examiner->failure;
}

static void examine_profile(struct profile profile) {
    struct rig rig, cpu;
    if (!rig_open(&rig, DEVICE))
        cr_skip_test("no GPU");
    rig_open(&cpu, RIG_CPU);
    struct examiner examiner = {&rig, .cpu = &cpu};
    int cases = 0, failures = 0;
    for (; cases < CASES * rig_test_scale() && failures < MAX_FAILURES; cases++)
        failures += !passes(&examiner, &profile, (uint64_t)rig_number("STREW_TEST_SEED", 1), cases);
    cr_log_info(
        "%s: of %d formulas, %d had first slopes to compare, %d second ones, and %d a batch",
        profile.name, cases, examiner.compared[1], examiner.compared[2], examiner.batched);
    cr_expect_eq(failures, 0);
    if (cases >= ENOUGH_TO_JUDGE) {
        cr_expect_geq(examiner.compared[1], cases / 8);
        cr_expect_geq(examiner.compared[2], cases / 10);
        cr_expect_geq(examiner.batched, cases / 8);
    }
    rig_close(&cpu);
    rig_close(&rig);
}

#define RANDOM_TEST(test, ...)                                                                     \
    Test(random, test) {                                                                           \
        examine_profile((struct profile){.name = #test, __VA_ARGS__});                             \
    }

RANDOM_TEST(arithmetic, .theme = ARITHMETIC, .depth = 3, .statements = 1)
RANDOM_TEST(subscripts, .theme = SUBSCRIPTS, .depth = 2, .statements = 1)
RANDOM_TEST(along_axes, .theme = ALONG_AXES, .depth = 2, .statements = 1)
RANDOM_TEST(by_groups, .theme = BY_GROUPS, .depth = 2, .statements = 1)
RANDOM_TEST(scatters, .theme = SCATTERS, .depth = 2, .statements = 1)
RANDOM_TEST(unique_rows, .theme = UNIQUE_ROWS, .depth = 2, .statements = 1)
RANDOM_TEST(several_statements, .depth = 2, .statements = 3)

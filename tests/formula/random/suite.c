#include "tests/formula/random/suite.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/formula/random/check.h"
#include "tests/support/require.h"

enum { MAX_FAILURES = 3, ENOUGH_TO_JUDGE = 10 };

struct suite {
    struct profile profile;
    struct rig rig;
    struct rig witness;
    uint64_t seed;
    int cases;
    int telling;
    int failures;
    int64_t longest_group;
};

/* Written before each case runs, so that a crash can name it too. */
static char current_case[16384];

static void print_current_case(int signal_number) {
    ssize_t written = write(STDERR_FILENO, current_case, strlen(current_case));
    (void)written;
    (void)raise(signal_number);
}

static void name_the_case_on(int signal_number) {
    struct sigaction action = {.sa_handler = print_current_case, .sa_flags = SA_RESETHAND};
    REQUIRE(sigaction(signal_number, &action, NULL) == 0, "signal %d", signal_number);
}

/* The same on every device, so that a failure on one can be looked for on another. */
static struct rng rng_of_case(const struct suite *suite, int number) {
    struct rng rng = {suite->seed};
    for (const char *letter = suite->profile.name; *letter; letter++)
        rng = rng_fork(rng, *letter);
    return rng_fork(rng, number);
}

static void run_case(struct suite *suite, int number) {
    FILE *file = fmemopen(current_case, sizeof current_case - 1, "w");
    REQUIRE(file, "out of memory");
    (void)fprintf(file, "STREW_TEST_CASE=%s/%s/%" PRIu64 "/%d\n", rig_name(suite->rig.kind),
                  suite->profile.name, suite->seed, number);
    (void)fflush(file);
    const struct trial *trial = trial_create(&suite->profile, rng_of_case(suite, number));
    trial_describe(trial, file);
    (void)fclose(file);

    struct outcome outcome = trial_check(trial, &suite->rig, &suite->witness);
    if (outcome.failure) /* Criterion would cut so long a message short. */
        (void)fprintf(stderr, "\n%s  failed: %s\n", current_case, outcome.failure);
    cr_expect_null(outcome.failure, "formula %d of %s failed", number, suite->profile.name);
    suite->cases++;
    suite->telling += outcome.is_telling;
    suite->failures += outcome.failure != NULL;
    if (trial->longest_group > suite->longest_group)
        suite->longest_group = trial->longest_group;
    current_case[0] = '\0';
    arena_clear();
}

static void run_all_cases(struct suite *suite, double cases) {
    for (int number = 0; number < cases && suite->failures < MAX_FAILURES; number++)
        run_case(suite, number);
    cr_log_info("%s: %d formulas, %d telling, %" PRIu64 " compiles", suite->profile.name,
                suite->cases, suite->telling, rig_counter(&suite->rig, "compiles"));
    if (suite->cases < ENOUGH_TO_JUDGE)
        return;
    cr_expect_geq(2 * suite->telling, suite->cases, "only %d of %d formulas had results to compare",
                  suite->telling, suite->cases);
    if (suite->profile.long_group)
        cr_expect_gt(suite->longest_group, suite->profile.long_group,
                     "the longest group had %" PRId64, suite->longest_group);
}

/* The number of the case that `text` names, or -1 if it is of another test. */
static int parse_case(const char *text, enum rig_kind kind, struct suite *suite) {
    char prefix[128];
    int length = snprintf(prefix, sizeof prefix, "%s/%s/", rig_name(kind), suite->profile.name);
    if (strncmp(text, prefix, length) != 0)
        return -1;
    char *end = NULL;
    suite->seed = strtoull(text + length, &end, 10);
    int number = *end == '/' ? (int)strtol(end + 1, &end, 10) : -1;
    cr_assert(*end == '\0' && number >= 0, "STREW_TEST_CASE=%s is not DEVICE/TEST/SEED/CASE", text);
    return number;
}

static bool open_with_threads(struct rig *rig, enum rig_kind kind, const char *threads) {
    rig_configure(rig, kind);
    REQUIRE_OK(strew_config_set(rig->config, "cpu_threads", threads));
    return rig_start(rig);
}

void suite_run(enum rig_kind kind, double cases, struct profile profile) {
    struct suite suite = {.profile = profile, .seed = (uint64_t)rig_number("STREW_TEST_SEED", 1)};
    const char *only = getenv("STREW_TEST_CASE");
    int number = only ? parse_case(only, kind, &suite) : 0;
    if (number < 0)
        cr_skip_test("STREW_TEST_CASE names another test");
    if (!open_with_threads(&suite.rig, kind, "3"))
        cr_skip_test("no GPU");
    open_with_threads(&suite.witness, RIG_CPU, "1");
    name_the_case_on(SIGABRT);
#ifndef __SANITIZE_ADDRESS__ /* which explains a bad access better, and then aborts */
    name_the_case_on(SIGSEGV);
#endif
    name_the_case_on(SIGFPE);
    name_the_case_on(SIGILL); /* the host driver's trap on a misaligned access */
    if (only)
        run_case(&suite, number);
    else
        run_all_cases(&suite, cases * rig_test_scale());
    rig_close(&suite.witness);
    rig_close(&suite.rig);
}

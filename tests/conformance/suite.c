#include "tests/conformance/suite.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/conformance/check.h"
#include "tests/support/require.h"

enum { DEFAULT_CASES = 12, MAX_FAILURES = 3 };

struct tally {
    int cases;
    int refused;
    int compared;
    int failures;
    int64_t longest_group;
};

/* Written before each case runs, so that a crash can name it too. */
static char current_case[4096];

static void print_current_case(int signal_number) {
    ssize_t written = write(STDERR_FILENO, current_case, strlen(current_case));
    (void)written;
    (void)raise(signal_number);
}

static void name_the_case_on(int signal_number) {
    struct sigaction action = {.sa_handler = print_current_case, .sa_flags = SA_RESETHAND};
    REQUIRE(sigaction(signal_number, &action, NULL) == 0, "signal %d", signal_number);
}

static void note_current_case(const struct rig *rig, const struct trial *trial) {
    FILE *file = fmemopen(current_case, sizeof current_case - 1, "w");
    REQUIRE(file, "out of memory");
    (void)fprintf(file, "  STREW_TEST_CASE=%s/%s/%" PRIu64 "/%d/%d\n", rig_name(rig->kind),
                  trial->profile->name, trial->id.seed, trial->id.family, trial->id.number);
    trial_describe(trial, file);
    (void)fclose(file);
}

/* Returns whether it passed. */
static bool run_case(const struct rig *rig, const struct profile *profile, struct trial_id id,
                     struct tally *tally) {
    struct trial trial;
    trial_create(&trial, profile, id);
    note_current_case(rig, &trial);
    struct outcome outcome = trial_check(&trial, rig);
    if (outcome.failure[0])
        cr_expect_fail("%s\n%s", outcome.failure, current_case);
    trial_destroy(&trial, rig);
    current_case[0] = '\0';

    tally->cases++;
    tally->refused += outcome.refused;
    tally->compared += outcome.compared;
    tally->failures += outcome.failure[0] != '\0';
    if (outcome.longest_group > tally->longest_group)
        tally->longest_group = outcome.longest_group;
    return !outcome.failure[0];
}

static void run_all_cases(const struct rig *rig, const struct profile *profile, double scale) {
    scale *= rig_test_scale();
    int families = (int)ceil(profile->families * sqrt(scale));
    int cases = (int)ceil((profile->cases ? profile->cases : DEFAULT_CASES) * sqrt(scale));
    struct trial_id id = {.seed = (uint64_t)rig_number("STREW_TEST_SEED", 1)};
    struct tally tally = {0};
    /* One failure says enough about its family. */
    for (id.family = 0; id.family < families && tally.failures < MAX_FAILURES; id.family++) {
        for (id.number = 0; id.number < cases && run_case(rig, profile, id, &tally);)
            id.number++;
        if (tally.compared == 0 && families < profile->families) /* a small share may be empty */
            families++;
    }

    cr_log_info("%s: %d cases, %d refused, %d compared, %" PRIu64 " compiles", profile->name,
                tally.cases, tally.refused, tally.compared, rig_counter(rig, "compiles"));
    if (tally.failures > 0)
        return;
    cr_expect(tally.compared * (scale < 1 ? tally.cases : 2) >= tally.cases,
              "only %d of %d cases were compared; %d were refused", tally.compared, tally.cases,
              tally.refused);
    cr_expect(tally.longest_group >= profile->long_group, "the longest group had %" PRId64,
              tally.longest_group);
}

/* False if `text` names a case of another test. */
static bool parse_case(const char *text, enum rig_kind kind, const char *name,
                       struct trial_id *id) {
    char prefix[128];
    int length = snprintf(prefix, sizeof prefix, "%s/%s/", rig_name(kind), name);
    if (strncmp(text, prefix, length) != 0)
        return false;
    char *end = NULL;
    id->seed = strtoull(text + length, &end, 10);
    id->family = *end == '/' ? (int)strtol(end + 1, &end, 10) : -1;
    id->number = *end == '/' ? (int)strtol(end + 1, &end, 10) : -1;
    cr_assert(*end == '\0' && id->family >= 0 && id->number >= 0,
              "STREW_TEST_CASE=%s is not DEVICE/TEST/SEED/FAMILY/CASE", text);
    return true;
}

void suite_run(enum rig_kind kind, double scale, struct profile profile) {
    const char *only = getenv("STREW_TEST_CASE");
    struct trial_id id = {0};
    if (only && !parse_case(only, kind, profile.name, &id))
        cr_skip_test("STREW_TEST_CASE names another test");

    struct rig rig;
    rig_configure(&rig, kind);
    /* More threads than most machines that run this have cores, and a count that divides little. */
    REQUIRE_OK(strew_config_set(rig.config, "cpu_threads", "5"));
    if (profile.card)
        rig.host->card = *profile.card;
    if (!rig_start(&rig))
        cr_skip_test("no GPU");
    name_the_case_on(SIGABRT);
#ifndef __SANITIZE_ADDRESS__ /* which explains a bad access better, and then aborts */
    name_the_case_on(SIGSEGV);
#endif
    name_the_case_on(SIGFPE);
    name_the_case_on(SIGILL); /* the host driver's trap on a misaligned access */
    if (only)
        run_case(&rig, &profile, id, &(struct tally){0});
    else
        run_all_cases(&rig, &profile, scale);
    rig_close(&rig);
}

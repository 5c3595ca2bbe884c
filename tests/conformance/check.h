/* Runs a trial on a device and holds everything that it did against the reference. */
#ifndef STREW_TESTS_CONFORMANCE_CHECK_H
#define STREW_TESTS_CONFORMANCE_CHECK_H

#include "tests/conformance/trial.h"
#include "tests/support/reference.h"

struct outcome {
    bool refused;  /* the forced strategy does not serve it */
    bool compared; /* there were updates or results, and no false promise excused them */
    int64_t longest_group;
    char failure[1024]; /* empty if all was right */
};

struct outcome trial_check(struct trial *trial, const struct rig *rig);

/* Keeps the first failure, and returns false. */
__attribute__((format(printf, 2, 3))) bool outcome_fail(struct outcome *outcome, const char *format,
                                                        ...);

/* The comparisons, in compare.c. Each returns whether it passed. */

/* Syncs the stream, which must report exactly this. `op` is NULL for the building of groups. */
bool compare_report(const struct rig *rig, const char *op, const struct reference_report *report,
                    struct outcome *outcome);

/* Two blocks of an output. With `any_values`, only the bytes around its elements count. */
bool compare_output(const struct trial *trial, enum trial_operand operand,
                    const strew_tensor *expected, unsigned char *wanted, const unsigned char *got,
                    bool any_values, struct outcome *outcome);

/* Syncs the stream too, and expects the report of building from `index`, which is on the host. */
bool compare_groups(const struct trial *trial, const struct rig *rig, const strew_groups *groups,
                    const strew_tensor *index, struct outcome *outcome);

#endif

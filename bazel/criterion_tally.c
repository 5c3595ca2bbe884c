/* Ends every Criterion suite with its skips and their reasons, which Criterion leaves out. */
#include <criterion/hooks.h>
#include <criterion/stats.h>
#include <stdio.h>
#include <stdlib.h>

ReportHook(POST_ALL)(struct criterion_global_stats *stats) {
    if (stats->nb_tests == 0) {
        fputs("This suite has no tests. Did the linker drop them?\n", stderr);
        exit(EXIT_FAILURE);
    }
    for (struct criterion_suite_stats *suite = stats->suites; suite; suite = suite->next)
        for (struct criterion_test_stats *test = suite->tests; test; test = test->next)
            if (test->test_status == CR_STATUS_SKIPPED)
                fprintf(stderr, "skipped case: %s\n",
                        test->message ? test->message : "not selected");
    fprintf(stderr, "cases: %zu passed, %zu failed, %zu skipped\n", stats->tests_passed,
            stats->tests_failed, stats->tests_skipped);
}

/* Ends every Criterion suite with a line that shows its skips, which Criterion's own leaves out. */
#include <criterion/hooks.h>
#include <criterion/stats.h>
#include <stdio.h>
#include <stdlib.h>

ReportHook(POST_ALL)(struct criterion_global_stats *stats) {
    if (stats->nb_tests == 0) {
        fputs("This suite has no tests. Did the linker drop them?\n", stderr);
        exit(EXIT_FAILURE);
    }
    fprintf(stderr, "cases: %zu passed, %zu failed, %zu skipped\n", stats->tests_passed,
            stats->tests_failed, stats->tests_skipped);
}

/* The conformance suite on the loops that a processor without AVX2 gets. */
#include "runtime/cpu/loops/loops.h"
#include "tests/conformance/suite.h"

/* The linker puts this in place of loops_best. */
const struct loops *__wrap_loops_best(void);
const struct loops *__wrap_loops_best(void) {
    return &loops_portable;
}

Test(portable, is_what_the_runtime_uses) {
    struct rig rig;
    cr_assert(rig_open(&rig, RIG_CPU));
    cr_expect(strstr(strew_runtime_description(rig.runtime), "portable loops"));
    rig_close(&rig);
}

#define X(...) CONFORMANCE_TEST(portable, RIG_CPU, 1, __VA_ARGS__)
X(every_form, .families = 1000, .cases = 2, .max_elements = 4000, .max_lines = 60)
X(grouped, .strategy = "grouped", .ops = SCATTERS, .families = 300, .cases = 1,
  .max_elements = 4000)

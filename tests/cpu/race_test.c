/* For TSan: several streams share one runtime's threads, under every strategy. */
#include <pthread.h>
#include <string.h>

#include "tests/cpu/fixture.h"

enum { CALLERS = 3, ROUNDS = 3 };

static void *caller_main(void *runtime) {
    strew_stream *stream = NULL;
    REQUIRE_OK(strew_stream_create(runtime, &stream));
    struct sum sums[] = {sum_create(300, 20000, 1), sum_create(50, 1000, 24)};
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < 2; i++)
            REQUIRE(sum_is_right(&sums[i], stream), "round %d, sum %d", round, i);

    sums[0].index[19000] = sums[0].index[7] = sums[0].index[9000] = 300;
    REQUIRE_OK(sum_run(&sums[0], stream, false));
    REQUIRE(strew_stream_sync(stream) == STREW_ERROR_INDEX && strstr(strew_last_error(), "[7]"),
            "%s", strew_last_error());

    sum_destroy(&sums[0]);
    sum_destroy(&sums[1]);
    strew_stream_destroy(stream);
    return NULL;
}

int main(void) {
    const char *strategies[] = {"", "tile", "private", "direct", "striped", "grouped"};
    for (size_t s = 0; s < sizeof strategies / sizeof *strategies; s++) {
        struct cpu cpu = cpu_open(4);
        cpu_force(cpu, strategies[s]);
        pthread_t callers[CALLERS];
        for (int i = 0; i < CALLERS; i++)
            REQUIRE(pthread_create(&callers[i], NULL, caller_main, cpu.runtime) == 0, "%d", i);
        for (int i = 0; i < CALLERS; i++)
            pthread_join(callers[i], NULL);
        cpu_close(cpu);
    }
    return 0;
}

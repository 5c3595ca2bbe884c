/* Prints what a hit, a miss and a write cost as a cache grows. It works under $TEST_TMPDIR, else
 * /tmp, and needs about 1 GB there. */
#include "benchmarks/timing.h"
#include "cache/cache.h"
#include "tests/cache/sandbox.h"
#include "tests/support/require.h"
#include "tests/support/rng.h"

enum { VALUE_SIZE = 6000, SAMPLES = 5001 };

static const struct cache cache = {.folder = "cache", .wait_ms = 1000};

/* The median, over keys drawn from `count` that start at `first`. */
static double get_us(int first, int count, bool present) {
    static double times[SAMPLES];
    struct rng rng = {1};
    for (int i = 0; i < SAMPLES; i++) {
        char key[32];
        snprintf(key, sizeof key, "%d", first + (int)rng_below(&rng, count));
        void *value;
        size_t size;
        double start = now_us();
        bool found = cache_get(&cache, &(struct cache_query){.key = key}, &value, &size);
        times[i] = now_us() - start;
        REQUIRE(found == present, "key %s", key);
        free(value);
    }
    return median(times, SAMPLES);
}

/* The mean. */
static double put_us(int first, int end) {
    static const char value[VALUE_SIZE];
    double start = now_us();
    for (int i = first; i < end; i++) {
        char key[32];
        snprintf(key, sizeof key, "%d", i);
        REQUIRE(cache_put(&cache, key, "benchmark", value, sizeof value), "key %s", key);
    }
    return (now_us() - start) / (end - first);
}

int main(void) {
    sandbox_enter();
    printf("entries  hit on the same 100  hit on any  miss  write  (microseconds)\n");
    for (int entries = 100, written = 0; entries <= 100000; written = entries, entries *= 10) {
        double put = put_us(written, entries);
        double same = get_us(0, 100, true), any = get_us(0, entries, true);
        printf("%7d  %19.1f  %10.1f  %4.1f  %5.0f\n", entries, same, any,
               get_us(entries, entries, false), put);
    }
    sandbox_leave();
    return 0;
}

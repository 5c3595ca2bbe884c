/* BUILD sets DEVICE, so that the same tests run on the CPU, the host driver and a real GPU. */
#ifndef STREW_TESTS_TRAINING_FIXTURE_H
#define STREW_TESTS_TRAINING_FIXTURE_H

#include <criterion/criterion.h>

#include "tests/training/layer.h"

extern struct rig rig; /* on DEVICE */
extern struct rig cpu;

#define TRAINING_TEST(suite, name)                                                                 \
    static void suite##_##name(void);                                                              \
    Test(suite, name, .timeout = 600) {                                                            \
        if (!rig_open(&rig, DEVICE))                                                               \
            cr_skip_test("no GPU");                                                                \
        rig_open(&cpu, RIG_CPU);                                                                   \
        suite##_##name();                                                                          \
        arrays_free();                                                                             \
        rig_close(&cpu);                                                                           \
        rig_close(&rig);                                                                           \
    }                                                                                              \
    static void suite##_##name(void)

/* How many random layers a test takes. Most of a GPU's time, and nearly all of the host driver's,
 * goes into compiling. */
int case_count(int on_cpu, int on_host, int on_gpu);

/* Beside its own rounding, it has that of thousands of terms in f32. */
double tolerance_of(const struct array *gradient);

/* One-dimensional. */
#define FLOATS(...) list_of(STREW_F64, sizeof((double[]){__VA_ARGS__}), (double[]){__VA_ARGS__})
#define INTEGERS(...) list_of(STREW_I64, sizeof((double[]){__VA_ARGS__}), (double[]){__VA_ARGS__})
struct array *list_of(strew_dtype dtype, size_t bytes, const double *values);

/* Gives the layer an f64 gradient for each of its float tensors. */
void want_gradients(struct layer *layer, struct array *of_out);

void expect_close(const struct array *got, const struct array *want, double tolerance,
                  const char *what, int number);
#define EXPECT_VALUES(got, ...) expect_close(got, FLOATS(__VA_ARGS__), 1e-14, #got, __LINE__)

/* Central differences of `loss` in each of the array's values. */
struct array *finite_differences(struct array *array, double (*loss)(const void *model),
                                 const void *model);

/* The sum of out times its gradient, by the CPU, as a loss for finite_differences. */
double layer_loss(const void *model);

#endif

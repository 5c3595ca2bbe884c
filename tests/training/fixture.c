#include "tests/training/fixture.h"

#include <inttypes.h>
#include <math.h>

#include "tests/support/number.h"
#include <string.h>

struct rig rig;
struct rig cpu;

int case_count(int on_cpu, int on_host, int on_gpu) {
    const int counts[] = {[RIG_CPU] = on_cpu, [RIG_HOST] = on_host, [RIG_GPU] = on_gpu};
    return (int)ceil(rig_test_scale() * counts[DEVICE]);
}

struct array *list_of(strew_dtype dtype, size_t bytes, const double *values) {
    struct array *list = array_new(dtype, DIMS((int64_t)(bytes / sizeof *values)), ROW_MAJOR);
    memcpy(list->values, values, bytes);
    return list;
}

void want_gradients(struct layer *layer, struct array *of_out) {
    layer->gradients[OUT] = of_out;
    for (int role = DATA; role < ROLE_COUNT; role++) {
        layer->gradients[role] = array_copy(layer->values[role], STREW_F64);
        array_set(layer->gradients[role], NAN);
    }
}

double tolerance_of(const struct array *gradient) {
    return ldexp(1, -number_type(gradient->tensor.dtype)->fraction_bits) + 2e-4;
}

void expect_close(const struct array *got, const struct array *want, double tolerance,
                  const char *what, int number) {
    cr_assert_eq(got->size, want->size, "%s %d", what, number);
    int64_t at = array_mismatch(got, want, tolerance);
    cr_expect(at < 0, "%s %d: element %" PRId64 " is %.17g, not %.17g", what, number, at,
              got->values[at], want->values[at]);
}

struct array *finite_differences(struct array *array, double (*loss)(const void *model),
                                 const void *model) {
    const double step = 1e-7;
    struct array *slopes = array_copy(array, STREW_F64);
    for (int64_t i = 0; i < array->size; i++) {
        double value = array->values[i];
        array->values[i] = value + step;
        double above = loss(model);
        array->values[i] = value - step;
        slopes->values[i] = (above - loss(model)) / (2 * step);
        array->values[i] = value;
    }
    return slopes;
}

double layer_loss(const void *model) {
    const struct layer *layer = model;
    double loss = 0;
    layer_forward(layer, &cpu);
    for (int64_t i = 0; i < layer->values[OUT]->size; i++)
        loss += layer->values[OUT]->values[i] * layer->gradients[OUT]->values[i];
    return loss;
}

/* A cell that only -0 reaches sums to -0, although a sum into zeros may skip resetting its cells.
 */
#include <criterion/criterion.h>
#include <math.h>

#include "tests/cpu/fixture.h"
#include "tests/support/number.h"

enum { ENTRIES = 1000, WIDTH = 3 };

/* Place 0 gets ones, place 1 only the last entry, and place 2 nothing. */
struct zeros {
    strew_dtype dtype;
    int64_t entry_stride; /* of the updates */
    struct number last;   /* the last entry's last value */
    int64_t index[ENTRIES];
    double updates[2 * ENTRIES * WIDTH][2];
    double out[3 * WIDTH][2];
};

static void *element_at(const struct zeros *zeros, void *first, int64_t offset) {
    return (char *)first + offset * (int64_t)strew_dtype_size(zeros->dtype);
}

static void expect_cell(struct zeros *zeros, int place, struct number expected) {
    struct number got =
        number_load(zeros->dtype, element_at(zeros, zeros->out, place * WIDTH + WIDTH - 1));
    bool is_complex = number_type(zeros->dtype)->kind == NUMBER_COMPLEX;
    cr_expect(got.real == expected.real && !signbit(got.real) == !signbit(expected.real) &&
                  (!is_complex || !signbit(got.imag) == !signbit(expected.imag)),
              "%s with a stride of %d: place %d is %s", strew_dtype_name(zeros->dtype),
              (int)zeros->entry_stride, place, number_print(zeros->dtype, got).chars);
}

static void expect_sum(struct cpu cpu, struct zeros *zeros) {
    int64_t stride = zeros->entry_stride;
    void *first = element_at(zeros, zeros->updates, stride < 0 ? -stride * (ENTRIES - 1) : 0);
    for (int64_t e = 0; e < ENTRIES; e++) {
        zeros->index[e] = e == ENTRIES - 1;
        for (int64_t j = 0; j < WIDTH; j++)
            number_store(zeros->dtype, element_at(zeros, first, e * stride + j),
                         zeros->index[e] && j == WIDTH - 1 ? zeros->last
                                                           : (struct number){0, 1, 1});
    }
    strew_tensor updates = STREW_TENSOR(first, zeros->dtype, ENTRIES, WIDTH);
    updates.strides = (int64_t[]){stride, 1};
    REQUIRE_OK(strew_scatter(cpu.stream, &STREW_TENSOR(zeros->out, zeros->dtype, 3, WIDTH), NULL,
                             &STREW_TENSOR(zeros->index, STREW_I64, ENTRIES), &updates,
                             &STREW_OPTIONS(.reduce = STREW_SUM)));
    if (stride != 0)
        expect_cell(zeros, 0, (struct number){0, ENTRIES - 1, ENTRIES - 1});
    expect_cell(zeros, 1, zeros->last);
    expect_cell(zeros, 2, (struct number){0});
}

static void expect_signs_kept(const char *strategy) {
    const strew_dtype dtypes[] = {STREW_F32, STREW_F64, STREW_C64, STREW_C128};
    const int64_t strides[] = {WIDTH, WIDTH + 2, -WIDTH, 0};
    const struct number lasts[] = {{0, -0.0, 1}, {0, 1, -0.0}, {0, 0.0, 0.0}};
    struct zeros *zeros = require_memory(1, sizeof *zeros);
    struct cpu cpu = cpu_open(3);
    cpu_force(cpu, strategy);
    for (int i = 0; i < 4 * 4 * 3; i++) {
        *zeros = (struct zeros){
            .dtype = dtypes[i % 4], .entry_stride = strides[i / 4 % 4], .last = lasts[i / 16]};
        expect_sum(cpu, zeros);
    }
    cpu_close(cpu);
    free(zeros);
}

Test(reset, the_last_update_decides_a_direct_sums_sign) {
    expect_signs_kept("direct");
}

Test(reset, the_last_update_decides_a_striped_sums_sign) {
    expect_signs_kept("striped");
}

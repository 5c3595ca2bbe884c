/* BUILD sets DEVICE, so that the same tests run on the CPU, the host driver and a real GPU. */
#ifndef STREW_TESTS_FORMULA_FIXTURE_H
#define STREW_TESTS_FORMULA_FIXTURE_H

#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/require.h"
#include "tests/support/rig.h"

extern struct rig rig;

#define FORMULA_TEST(suite, name)                                                                  \
    static void suite##_##name(void);                                                              \
    Test(suite, name, .timeout = 300) {                                                            \
        if (!rig_open(&rig, DEVICE))                                                               \
            cr_skip_test("no GPU");                                                                \
        suite##_##name();                                                                          \
        fixture_close();                                                                           \
    }                                                                                              \
    static void suite##_##name(void)

/* Frees what the functions below made, and closes the rig. */
void fixture_close(void);

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LIST(...) (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__}))

/* A packed tensor on the device, of the type and shape of `like`. The values repeat to fill it. */
const strew_tensor *tensor_create(strew_tensor like, const double *values, size_t count);
void tensor_fill(const strew_tensor *tensor, const double *values, size_t count);
size_t tensor_count(const strew_tensor *tensor);

/* The caller frees them. */
double *tensor_values(const strew_tensor *tensor);
bool tensor_holds(const strew_tensor *tensor, const double *values, size_t count);

#define SHAPED(type, ...) STREW_TENSOR(NULL, type, __VA_ARGS__)
#define FILLED(value, type, ...) tensor_create(SHAPED(type, __VA_ARGS__), LIST(value))
#define VECTOR(type, ...)                                                                          \
    tensor_create(SHAPED(type, COUNT_OF(((const double[]){__VA_ARGS__}))), LIST(__VA_ARGS__))

/* These values repeat too. */
#define EXPECT_VALUES(tensor, ...) cr_expect(tensor_holds(tensor, LIST(__VA_ARGS__)))

/* For STREW_BIND: a tensor under the name of its variable. */
#define NAMED(variable)                                                                            \
    { #variable, .tensor = (variable) }

strew_formula *parsed(const char *text);
strew_formula_plan *planned(const char *text, const strew_binding *bindings);
void *workspace_for(const strew_formula_plan *plan);

/* Parses, runs and syncs, and gives the first status that is not STREW_OK. */
strew_status run_with(const char *text, const strew_binding *bindings,
                      const strew_formula_options *options);

#define RUN(text, ...) run_with(text, STREW_BIND(__VA_ARGS__), NULL)

/* Removes the `$` from `marked`, and spells its place as a message begins: "formula 2:13: ". */
struct marked_text {
    char text[256];
    char place[40];
};

struct marked_text unmark(const char *marked);

#define EXPECT_ERROR_SAYS(words)                                                                   \
    cr_expect(strstr(strew_last_error(), words), "\"%s\" lacks \"%s\"", strew_last_error(), words)

#endif

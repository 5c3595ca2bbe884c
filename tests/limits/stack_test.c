/* Threads with the 128 KB of stack that musl and many pools give them. */
#include <pthread.h>

#include "tests/limits/fixture.h"

/* Zeros are a valid index, and valid offsets. */
static void point_at_zeros(const strew_tensor *tensor) {
    static const char zeros[1 << 17];
    if (tensor && !tensor->data)
        ((strew_tensor *)tensor)->data = ON_DEVICE(zeros);
}

static void *plan_and_run(void *line) {
    strew_call *call = NULL;
    strew_plan *plan = NULL;
    char *text = NULL;
    REQUIRE_OK(strew_call_parse(line, &call, NULL));
    REQUIRE_OK(strew_plan_create(rig.runtime, call, &plan));
    REQUIRE_OK(strew_plan_explain(plan, STREW_EXPLAIN_SOURCE, &text));
    const strew_gradients *gradients = call->options->gradients;
    const strew_tensor *tensors[] = {call->out,
                                     call->data,
                                     call->index,
                                     call->updates,
                                     gradients ? gradients->out : NULL,
                                     gradients ? gradients->updates : NULL};
    for (size_t i = 0; i < sizeof tensors / sizeof tensors[0]; i++)
        point_at_zeros(tensors[i]);
    REQUIRE_OK(strew_run(rig.stream, call));
    if (!gradients && call->op == STREW_SCATTER && rig.kind != RIG_HOST)
        REQUIRE_OK(strew_tune(rig.stream, call, 0, NULL));
    REQUIRE_OK(strew_stream_sync(rig.stream));
    fixture_free();
    strew_plan_destroy(plan);
    free(text);
    free(call);
    return line;
}

LIMITS_TEST(stack, of_128_kb_is_enough_to_plan_and_run) {
#if defined(__SANITIZE_ADDRESS__)
    enum { STACK = 1 << 20 }; /* it pads every local */
#else
    enum { STACK = 128 << 10 };
#endif
    static char problems[][80] = {
        "scatter out=f32[100,8] index=i64[2000] reduce=sum",
        "softmax updates=f32[2000,8] index=i64[2000] destinations=10",
        "scatter out=f32[100,8] index=i64[2000] reduce=max grad-updates",
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    pthread_attr_setguardsize(&attributes, 1 << 20); /* so that no frame steps over it */
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++) {
        pthread_t thread;
        void *finished = NULL;
        cr_assert_eq(pthread_create(&thread, &attributes, plan_and_run, problems[i]), 0);
        pthread_join(thread, &finished);
        cr_expect_eq(finished, problems[i]);
    }
    pthread_attr_destroy(&attributes);
}

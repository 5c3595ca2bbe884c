/* The host driver must itself find the mistakes that it is there to find. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <dlfcn.h>
#include <math.h>
#include <nvrtc.h>
#include <signal.h>
#include <string.h>

#include "tests/host_driver/control.h"
#include "tests/support/cuda.h"
#include "tests/support/number.h"

#define NVRTC(function) ((__typeof__(&(function)))dlsym(cu.library, #function))

enum { WORDS = 1 << 16 };

static struct host_control *control;
static uint32_t *words;

static void set_up(void) {
    cuda_open("tests/host_driver/libhost_driver.so");
    control = dlsym(cu.library, "host_control");
    CUcontext context = NULL;
    REQUIRE_CU(cu.context_create(&context, 0, 0));
    REQUIRE_CU(cu.mem_host_alloc((void **)&words, WORDS * sizeof *words, 0));
}

TestSuite(host_driver, .init = set_up);

/* `body` sees the array `words`, and its thread's number `t`. */
static CUfunction build(const char *body) {
    char source[2048];
    (void)snprintf(source, sizeof source,
                   "#define KERNEL probe\n#include \"primitives.cuh\"\n"
                   "extern \"C\" __global__ void __launch_bounds__(256) KERNEL(u32 *words) {\n"
                   "u32 t = threadIdx.x; %s }\n",
                   body);
    nvrtcProgram program = NULL;
    cr_assert_eq(NVRTC(nvrtcCreateProgram)(&program, source, "probe", 0, NULL, NULL), 0);
    nvrtcResult result = NVRTC(nvrtcCompileProgram)(program, 1, (const char *[]){"-arch=sm_90"});
    static char text[1 << 20];
    NVRTC(nvrtcGetProgramLog)(program, text);
    cr_assert_eq(result, NVRTC_SUCCESS, "%s", text);
    NVRTC(nvrtcGetCUBIN)(program, text);
    NVRTC(nvrtcDestroyProgram)(&program);
    CUmodule module = NULL;
    CUfunction function = NULL;
    REQUIRE_CU(cu.module_load(&module, text));
    REQUIRE_CU(cu.module_get_function(&function, module, "probe"));
    return function;
}

static CUresult launch(CUfunction function, unsigned blocks, unsigned threads, unsigned shared) {
    return cu.launch(function, blocks, 1, 1, threads, 1, 1, shared, NULL, (void *[]){&words}, NULL);
}

static int count_reversed(const char *barrier) {
    char body[256];
    (void)snprintf(body, sizeof body, "__shared__ u32 s[256]; s[t] = t; %s words[t] = s[255 - t];",
                   barrier);
    REQUIRE_CU(launch(build(body), 1, 256, 0));
    int right = 0;
    for (uint32_t t = 0; t < 256; t++)
        right += words[t] == 255 - t;
    return right;
}

Test(host_driver, a_missing_barrier_shows) {
    cr_expect_eq(count_reversed("block_sync();"), 256);
    cr_expect_lt(count_reversed(""), 256);
}

Test(host_driver, warps_vote_and_exchange) {
    REQUIRE_CU(launch(build("if (t >= 64) return; block_sync();"
                            "words[t] = warp_ballot(t % 3 == 0); words[64 + t] = warp_read(t, 5);"),
                      1, 96, 0));
    cr_expect_eq(words[0], 0x49249249);
    cr_expect_eq(words[63], 0x92492492);
    cr_expect_eq(words[64], 5);
    cr_expect_eq(words[127], 37);
}

Test(host_driver, the_seed_decides_the_order_of_blocks_and_threads) {
    CUfunction tickets = build("words[1 + atomic_add(words, 1u)] = blockIdx.x * 32 + t;");
    uint32_t orders[3][1 + 8 * 32];
    for (int i = 0; i < 3; i++) {
        control->seed = i % 2;
        words[0] = 0;
        REQUIRE_CU(launch(tickets, 8, 32, 0));
        memcpy(orders[i], words, sizeof orders[i]);
    }
    cr_expect_eq(orders[0][0], 8 * 32);
    cr_expect_arr_neq(orders[0], orders[1], sizeof orders[0]);
    cr_expect_arr_eq(orders[0], orders[2], sizeof orders[0]);
}

Test(host_driver, every_block_finds_shared_memory_poisoned) {
    REQUIRE_CU(launch(build("__shared__ u32 s[2]; u32 *d = (u32 *)shared_memory();"
                            "words[blockIdx.x] = s[1] & d[1]; s[1] = d[1] = 0;"),
                      2, 1, 8));
    cr_expect((words[0] & words[1] & 0xcbcbcbcb) == 0xcbcbcbcb);
}

Test(host_driver, launches_keep_the_limits) {
    CUfunction function = build("__shared__ u32 s[256]; s[t] = t; words[t] = s[255 - t];");
    cr_expect_eq(launch(function, 0, 32, 0), CUDA_ERROR_INVALID_VALUE);
    cr_expect_eq(launch(function, 1, 257, 0), CUDA_ERROR_INVALID_VALUE);
    cr_expect_eq(launch(function, 1, 32, 46 << 10), CUDA_SUCCESS);
    cr_expect_eq(launch(function, 1, 32, 48 << 10), CUDA_ERROR_INVALID_VALUE);
    CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    cr_expect_eq(cu.function_set_attribute(function, limit, 227 << 10), CUDA_ERROR_INVALID_VALUE);
    cr_expect_eq(cu.function_set_attribute(function, limit, 48 << 10), CUDA_SUCCESS);
    cr_expect_eq(launch(function, 1, 32, 48 << 10), CUDA_SUCCESS);
    REQUIRE_CU(cu.context_pop(NULL));
    cr_expect_eq(launch(function, 1, 32, 0), CUDA_ERROR_INVALID_CONTEXT);
}

Test(host_driver, lanes_that_part_are_a_deadlock, .signal = SIGABRT) {
    CUfunction function = build("if (t % 2) block_sync(); else warp_sync();");
    cr_redirect_stderr();
    launch(function, 1, 32, 0);
}

Test(host_driver, an_endless_wait_is_a_deadlock, .signal = SIGABRT) {
    CUfunction function = build("while (load_fresh(words) != 1) relax();");
    cr_redirect_stderr();
    launch(function, 1, 32, 0);
}

Test(host_driver, memory_that_is_not_freed_is_a_leak) {
    CUcontext context = NULL;
    REQUIRE_CU(cu.context_get_current(&context));
    REQUIRE_CU(cu.context_destroy(context));
    cr_expect_str_eq(control->find_leak(), "block of pinned memory");
    cr_expect_null(control->find_leak());
}

/* Each value, and each point halfway to the next, by the twin's way and by the reference's. */
Test(host_driver, f16_conversions_agree_with_the_reference) {
    REQUIRE_CU(launch(build("u32 i = blockIdx.x * 256 + t; f32 value = f16_to_f32(i);"
                            "f32 halfway = (value + f16_to_f32(i + 1)) / 2;"
                            "words[i] = f32_to_f16(value) << 16 | f32_to_f16(halfway);"),
                      WORDS / 256, 256, 0));
    for (uint32_t i = 0; i < WORDS; i++) {
        double value = number_load(STREW_F16, &(uint16_t){i}).real;
        double halfway = (value + number_load(STREW_F16, &(uint16_t){i + 1}).real) / 2;
        uint16_t rounded = 0;
        number_store(STREW_F16, &rounded, (struct number){.real = halfway});
        if (words[i] != ((isnan(value) ? 0x7fff : i) << 16 | rounded))
            cr_assert_fail("%#x gave %#x", i, words[i]);
    }
}

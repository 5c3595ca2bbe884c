/* This file is built without sanitizers, which cannot follow a change of stack. Kernels may have
 * them, since each thread's frames are entered and left in order on one stack. */
#include "tests/host_driver/fibres.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/support/require.h"
#include "tests/support/rng.h"

enum {
    STACK_SIZE = 256 << 10, /* a sanitizer's report is written on it too */
    MAX_IDLE_TURNS = 1 << 22,
};

/* Fibres start through makecontext and then switch with the compiler's setjmp, because
 * swapcontext makes a system call each time. */
struct fibre {
    void *jump[5];
};

struct warp {
    int arrived;
    int round; /* lanes may still read the last one's values while others write this one's */
    const char *primitive;
    unsigned values[2][HOST_WARP_SIZE + 1];
};

static struct fibre launcher, fibres[HOST_MAX_THREADS];
static unsigned fibre_count;

static struct {
    struct host_kernel *kernel;
    void **parameters;
    struct rng rng;
    /* The next thread is one of this many that became ready last. If they are few, one warp runs
     * far ahead of the others, and if many, all interleave finely. */
    unsigned window;
    unsigned live;
    unsigned ready[HOST_MAX_THREADS], ready_count;
    unsigned at_barrier[HOST_MAX_THREADS], barrier_count;
    struct warp warps[HOST_MAX_THREADS / HOST_WARP_SIZE];
    unsigned count_rounds[HOST_MAX_THREADS], tallies[3];
    int idle_turns;
} block;

#define REQUIRE_IN_BLOCK(condition, format, ...)                                                   \
    REQUIRE(condition, "%s, block %u: " format, block.kernel->name, block.kernel->machine.block.x, \
            __VA_ARGS__)

__attribute__((noinline, noreturn)) static void jump_to(struct fibre *to) {
    __builtin_longjmp(to->jump, 1);
}

__attribute__((noinline)) static void switch_fibre(struct fibre *from, struct fibre *to) {
    if (__builtin_setjmp(from->jump) == 0)
        jump_to(to);
}

static unsigned current_thread(void) {
    return block.kernel->machine.thread.x;
}

static struct fibre *choose_next(unsigned window) {
    if (block.live == 0)
        return &launcher;
    REQUIRE_IN_BLOCK(block.ready_count > 0,
                     "deadlock: %u threads wait in block_sync, and %u for lanes of their warp",
                     block.barrier_count, block.live - block.barrier_count);
    int64_t age = rng_below(&block.rng, MIN(window, block.ready_count));
    unsigned *slot = &block.ready[block.ready_count - 1 - age];
    block.kernel->machine.thread.x = *slot;
    *slot = block.ready[--block.ready_count];
    return &fibres[current_thread()];
}

/* Returns when something has made this thread ready, and it is chosen. */
static void suspend(unsigned window) {
    struct fibre *self = &fibres[current_thread()];
    switch_fibre(self, choose_next(window));
}

static void yield(int is_waiting) {
    block.idle_turns += is_waiting;
    REQUIRE_IN_BLOCK(block.idle_turns < MAX_IDLE_TURNS,
                     "deadlock: thread %u waits for what no running thread will do",
                     current_thread());
    block.ready[block.ready_count++] = current_thread();
    suspend(is_waiting ? HOST_MAX_THREADS : block.window);
}

/* Threads that have returned do not count, as on a GPU. */
static void wait_for_barrier(void) {
    if (block.barrier_count == block.live) {
        memcpy(block.ready, block.at_barrier, block.live * sizeof *block.ready);
        block.ready_count = block.live;
        block.barrier_count = 0;
    }
    suspend(block.window);
}

static void block_sync(void) {
    block.at_barrier[block.barrier_count++] = current_thread();
    wait_for_barrier();
}

/* Threads may still read one tally while others add to the next, and the third is cleared. */
static unsigned block_count(int vote) {
    unsigned round = block.count_rounds[current_thread()]++;
    block.tallies[round % 3] += vote != 0;
    block.tallies[(round + 1) % 3] = 0;
    block_sync();
    return block.tallies[round % 3];
}

static const unsigned *warp_exchange(const char *primitive, unsigned value) {
    unsigned lane = current_thread() % HOST_WARP_SIZE;
    struct warp *warp = &block.warps[current_thread() / HOST_WARP_SIZE];
    unsigned *values = warp->values[warp->round];
    if (warp->arrived++ == 0) {
        warp->primitive = primitive;
        values[HOST_WARP_SIZE] = 0;
    }
    REQUIRE_IN_BLOCK(warp->primitive == primitive, "thread %u calls %s while its warp is in %s",
                     current_thread(), primitive, warp->primitive);
    values[lane] = value;
    values[HOST_WARP_SIZE] |= (unsigned)(value != 0) << lane;
    if (warp->arrived == HOST_WARP_SIZE) {
        warp->arrived = 0;
        warp->round ^= 1;
        for (unsigned other = 0; other < HOST_WARP_SIZE; other++)
            block.ready[block.ready_count++] = current_thread() - lane + other;
    }
    suspend(block.window);
    return values;
}

/* A fibre serves the thread of its number in every block from now on. */
static void fibre_main(void) {
    switch_fibre(&fibres[fibre_count++], &launcher);
    for (;;) {
        block.kernel->run(block.parameters);
        block.live--;
        wait_for_barrier();
    }
}

__attribute__((noinline)) static void start_fibre(void) {
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    REQUIRE(stack != MAP_FAILED && mprotect(stack, getpagesize(), PROT_NONE) == 0, "no stack");
    static ucontext_t context;
    getcontext(&context);
    /* Staggered, or the tops of all stacks would compete for the same few sets of the cache. */
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE - fibre_count * 320 % 32768};
    makecontext(&context, fibre_main, 0);
    if (__builtin_setjmp(launcher.jump) == 0)
        setcontext(&context);
}

/* Not memset, which ASan would stop at the gaps that it puts between static arrays. */
static void poison(volatile unsigned char *start, const unsigned char *end, unsigned char value) {
    for (; start + sizeof(uint64_t) <= end && (uintptr_t)start % sizeof(uint64_t) == 0;
         start += sizeof(uint64_t))
        *(volatile uint64_t *)start = value * (UINT64_MAX / 255);
    while (start < end)
        *start++ = value;
}

static void run_block(struct grid grid, unsigned number) {
    struct host_machine *machine = &block.kernel->machine;
    machine->block.x = number;
    /* All ones is what kernels use for "nothing yet", so they may take it for initialised. */
    unsigned char value = RNG_PICK(&block.rng, unsigned char, HOST_POISON, 0xff);
    poison(block.kernel->static_shared_start, block.kernel->static_shared_end, value);
    poison(machine->dynamic_shared, machine->dynamic_shared + grid.dynamic_shared, value);
    block.live = block.ready_count = grid.threads;
    block.idle_turns = 0;
    block.tallies[0] = 0;
    memset(block.count_rounds, 0, grid.threads * sizeof *block.count_rounds);
    block.window = RNG_PICK(&block.rng, unsigned, 1, 4, HOST_MAX_THREADS, HOST_MAX_THREADS);
    int64_t first = rng_below(&block.rng, grid.threads);
    for (unsigned i = 0; i < grid.threads; i++)
        block.ready[i] = (first + i) % grid.threads;
    switch_fibre(&launcher, choose_next(block.window));
}

void fibres_run(struct host_kernel *kernel, struct grid grid, void **parameters, uint64_t seed) {
    while (fibre_count < grid.threads)
        start_fibre();
    void *shared = NULL;
    REQUIRE(posix_memalign(&shared, 16, grid.dynamic_shared) == 0, "no shared memory");
    kernel->machine = (struct host_machine){.block_size = {grid.threads},
                                            .grid_size = {grid.blocks},
                                            .dynamic_shared = shared,
                                            .yield = yield,
                                            .block_sync = block_sync,
                                            .block_count = block_count,
                                            .warp_exchange = warp_exchange};
    block.kernel = kernel;
    block.parameters = parameters;
    block.rng.state = seed;

    unsigned *order = require_memory(grid.blocks, sizeof *order);
    for (unsigned i = 0; i < grid.blocks; i++) {
        int64_t other = rng_below(&block.rng, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (unsigned i = 0; i < grid.blocks; i++)
        run_block(grid, order[i]);
    free(order);
    free(shared);
}

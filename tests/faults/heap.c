#include "tests/faults/heap.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "tests/support/require.h"

enum { MAX_BLOCKS = 1024 };

static _Atomic int64_t calls_left;
static atomic_bool has_failed;

/* Only these count when freed, since libc allocates others behind the wrappers' backs. They are
 * kept inverted, or LeakSanitizer would take them for references. */
static uintptr_t blocks[MAX_BLOCKS];
static int block_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void heap_fail_at(int64_t countdown) {
    has_failed = false;
    calls_left = countdown;
}

bool heap_has_failed(void) {
    return has_failed;
}

int heap_live_blocks(void) {
    return block_count;
}

static bool fails(void) {
    if (--calls_left != 0)
        return false;
    has_failed = true;
    errno = ENOMEM;
    return true;
}

static void *remember(void *block) {
    pthread_mutex_lock(&lock);
    REQUIRE(block_count < MAX_BLOCKS, "too many blocks");
    if (block)
        blocks[block_count++] = ~(uintptr_t)block;
    pthread_mutex_unlock(&lock);
    return block;
}

static void forget(const void *block) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < block_count; i++)
        if (blocks[i] == ~(uintptr_t)block)
            blocks[i] = blocks[--block_count];
    pthread_mutex_unlock(&lock);
}

#define WRAP(function) __typeof__(function) __real_##function, __wrap_##function
WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(aligned_alloc);
WRAP(posix_memalign);
WRAP(strdup);
WRAP(free);
WRAP(pthread_create);

void *__wrap_malloc(size_t size) {
    return fails() ? NULL : remember(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : remember(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (fails())
        return NULL;
    forget(block);
    return remember(__real_realloc(block, size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return fails() ? NULL : remember(__real_aligned_alloc(alignment, size));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    int error = fails() ? ENOMEM : __real_posix_memalign(block, alignment, size);
    if (!error)
        remember(*block);
    return error;
}

char *__wrap_strdup(const char *text) {
    return fails() ? NULL : remember(__real_strdup(text));
}

void __wrap_free(void *block) {
    forget(block);
    __real_free(block);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    return fails() ? EAGAIN : __real_pthread_create(thread, attributes, start, argument);
}

#include "runtime/jit/memo.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/base/error.h"
#include "runtime/base/lock.h"

struct memo_item {
    struct memo_item *next;
    pthread_mutex_t mutex;
    struct kernel_image image;
    char key[];
};

void memo_release(struct memo *memo) {
    while (memo->items) {
        struct memo_item *item = memo->items;
        memo->items = item->next;
        pthread_mutex_destroy(&item->mutex);
        free(item->image.bytes);
        free(item);
    }
}

static struct memo_item *item_add(struct memo *memo, const char *key) {
    struct memo_item *item = calloc(1, sizeof *item + strlen(key) + 1);
    if (!item)
        return NULL;
    memcpy(item->key, key, strlen(key) + 1);
    pthread_mutex_init(&item->mutex, NULL);
    item->next = memo->items;
    return memo->items = item;
}

strew_status memo_find(struct memo *memo, const char *key, struct memo_item **item) {
    library_lock();
    *item = memo->items;
    while (*item && strcmp((*item)->key, key) != 0)
        *item = (*item)->next;
    if (!*item)
        *item = item_add(memo, key);
    library_unlock();
    return *item ? STREW_OK : FAIL_NO_MEMORY();
}

/* Bounded, because after a fork the holder may be a thread that no longer exists. */
bool memo_lock(struct memo_item *item, int64_t wait_ms) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t ns = now.tv_nsec + (wait_ms > 0 ? wait_ms : 0) * 1000000;
    struct timespec deadline = {now.tv_sec + ns / 1000000000, ns % 1000000000};
    return pthread_mutex_timedlock(&item->mutex, &deadline) == 0;
}

void memo_unlock(struct memo_item *item) {
    pthread_mutex_unlock(&item->mutex);
}

static bool image_copy(const struct kernel_image *from, struct kernel_image *to) {
    void *bytes = from->bytes ? malloc(from->size) : NULL;
    if (!bytes)
        return false;
    free(to->bytes);
    *to = (struct kernel_image){memcpy(bytes, from->bytes, from->size), from->size, true};
    return true;
}

void memo_keep(struct memo_item *item, const struct kernel_image *image) {
    image_copy(image, &item->image);
}

bool memo_recall(const struct memo_item *item, struct kernel_image *image) {
    return image_copy(&item->image, image);
}
